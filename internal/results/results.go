// Package results puts scores into words, tables and a page. The command, the Python worker and package report all show these.
package results

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/page"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// Results are the scores of some data, with what is known of how they came about.
type Results struct {
	subject     *dataset.Set
	evaluation  *train.Evaluation
	summary     *train.Summary     // nil for a model that was imported
	validation  *train.Validation  // nil unless the scores are a cross-validation's
	explanation *train.Explanation // nil until it is needed
	protocol    string
	// isOptimistic holds for scores of the training rows.
	isOptimistic bool
}

// OfValidation returns the results of cross-validating a set.
func OfValidation(set *dataset.Set, v *train.Validation) *Results {
	return &Results{subject: set, evaluation: v.Evaluation, validation: v, summary: v.Folds[0].Summary,
		protocol: v.Question + " " + v.Protocol + "."}
}

// OfEvaluation returns the results of a model on a set that it was not trained on. The summary may be nil.
func OfEvaluation(set *dataset.Set, e *train.Evaluation, summary *train.Summary) *Results {
	return &Results{subject: set, evaluation: e, summary: summary}
}

// OfTraining returns the results of a model on its own training set.
func OfTraining(set *dataset.Set, e *train.Evaluation, summary *train.Summary) *Results {
	return &Results{subject: set, evaluation: e, summary: summary, isOptimistic: true,
		protocol: fmt.Sprintf("These are the matrices that the model was trained on, so the scores are optimistic. "+
			"Test data or %s gives fair ones.", option.CrossValidate)}
}

// SummaryOf returns how a model was trained, or nil if it was imported.
func SummaryOf(spec models.Spec) (summary *train.Summary) {
	if json.Unmarshal(spec.Training, &summary) != nil {
		return nil
	}
	return summary
}

func (on *Results) explain(ctx context.Context, be compute.Backend) (err error) {
	if on.explanation == nil {
		on.explanation, err = on.evaluation.Explain(ctx, be)
	}
	return err
}

// ValidationJSON is a validation with its patterns, which are an empty list where they are withheld.
type ValidationJSON struct {
	*train.Validation
	Patterns []train.Sources `json:"patterns"`
	Withheld string          `json:"patterns_withheld,omitempty"`
}

// JSON is for the results of a validation. If the patterns cannot be computed, it still has the scores.
func (on *Results) JSON(ctx context.Context, be compute.Backend) ValidationJSON {
	result := ValidationJSON{Validation: on.validation, Patterns: []train.Sources{}}
	if err := on.explain(ctx, be); err != nil {
		result.Withheld = "they could not be computed: " + err.Error()
		return result
	}
	result.Patterns, result.Withheld = append(result.Patterns, on.explanation.Sources...), on.explanation.Withheld
	return result
}

// Page makes the report. source is the command or the code that reproduces it, and warnings are those that its user has seen.
func (on *Results) Page(ctx context.Context, be compute.Backend, source string, warnings []string) (p page.Page, err error) {
	p.Sections = onlineSections(on.evaluation.Online)
	if on.evaluation.Count > 0 { // A replay of nothing but rest has no rows.
		if err := on.explain(ctx, be); err != nil {
			return p, err
		}
		p.Sections = slices.Concat(p.Sections, on.scoreSections(), on.memberSections(), on.patternSections(), on.partSections(),
			on.trainingSections(), []page.Section{tangentSection(on.evaluation, on.explanation)})
	}
	info, err := backend.Describe(be, dtypes.Float32, on.subject.Size)
	if err != nil {
		return p, err
	}
	p.Subject, p.Subtitle = on.subject.Name(), fmt.Sprintf("%d matrices of %d×%[2]d scored", on.evaluation.Count, on.subject.Size)
	if on.summary != nil && on.validation == nil {
		p.Subtitle += ", by " + on.summary.Winner.String()
		warnings = lists.Distinct(slices.Concat(on.summary.Warnings, warnings))
	}
	if len(warnings) == 0 {
		warnings = []string{"None."}
	}
	methods := on.evaluation.Methods
	if on.isOptimistic {
		methods += " The scores are of the training matrices themselves, and so are optimistic."
	}
	p.Sections = slices.Concat(p.Sections, []page.Section{
		{Title: "Warnings", Items: warnings},
		{
			Title: "To reproduce", Code: source,
			Note: fmt.Sprintf("Versions: spdrmlr %s; %s backend, %s solver.", Version(), info.Platform, info.Solver),
		},
		{Title: "Methods", Wide: true, Text: methods},
	})
	return p, nil
}

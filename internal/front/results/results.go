// Package results puts scores into words, tables and a page. The command, the Python worker and package report all show these.
//
// It may import any package but report.
package results

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/fit/explain"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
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
		protocol: v.Question + " The cross-validation used " + v.Protocol + "."}
}

// OfEvaluation returns the results of a model on a set that it was not trained on. The summary may be nil.
func OfEvaluation(set *dataset.Set, e *train.Evaluation, summary *train.Summary) *Results {
	return &Results{subject: set, evaluation: e, summary: summary}
}

// OfTraining returns the results of a model on its own training set.
func OfTraining(set *dataset.Set, e *train.Evaluation, summary *train.Summary) *Results {
	return &Results{subject: set, evaluation: e, summary: summary, isOptimistic: true,
		protocol: fmt.Sprintf("These are the matrices that the model was trained on, so the scores are optimistic. "+
			"For an unbiased score, use test data or %s.", option.CrossValidate)}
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

// PatternsJSON has the patterns, which are an empty list where they are withheld.
type PatternsJSON struct {
	Patterns []explain.Sources `json:"patterns"`
	Withheld string            `json:"patterns_withheld,omitempty"`
}

// Patterns returns those that the report would draw. If they cannot be computed, it says so.
func (on *Results) Patterns(ctx context.Context, be compute.Backend) PatternsJSON {
	var found []explain.Sources
	if on.isOptimistic { // Training has found them already.
		found = on.summary.Patterns
	} else if err := on.explain(ctx, be); err != nil {
		return PatternsJSON{[]explain.Sources{}, "they could not be computed: " + err.Error()}
	} else {
		found = on.explanation.Sources
	}
	reason := on.whyNoPatterns()
	return PatternsJSON{append([]explain.Sources{}, lists.Either(reason == "", found, nil)...), reason}
}

// ValidationJSON is a validation with its patterns.
type ValidationJSON struct {
	*train.Validation
	PatternsJSON
}

// JSON is for the results of a validation.
func (on *Results) JSON(ctx context.Context, be compute.Backend) ValidationJSON {
	return ValidationJSON{on.validation, on.Patterns(ctx, be)}
}

// title says what was done and what was told apart. The data's name, which may be a long path, stands under it.
func (on *Results) title() string {
	const mostNamed = 4 // More names would not fit on the line of a title.
	e, what := on.evaluation, "Test scores"
	switch {
	case on.validation != nil:
		what = "Cross-validation"
	case on.isOptimistic:
		what = "Training scores"
	case e.Online != nil:
		what = "Replay"
	}
	switch names := lists.Map(e.Targets, func(target train.Part) string { return target.Name }); {
	case len(e.Classes) > mostNamed:
		return fmt.Sprintf("%s: %d classes", what, len(e.Classes))
	case e.Classes != nil:
		return what + ": " + strings.Join(e.Classes, " vs. ")
	case len(names) > mostNamed:
		return fmt.Sprintf("%s: %d targets", what, len(names))
	case len(names) > 0:
		return what + ": predicting " + strings.Join(names, ", ")
	}
	return what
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
	p.Title = on.title()
	p.Subtitle = fmt.Sprintf("Data: %s, with %d channels. %d predictions were scored.",
		on.subject.Name(), on.subject.Size, on.evaluation.Count)
	if on.summary != nil && on.validation == nil {
		p.Subtitle += " Model: " + on.summary.Winner.String() + "."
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

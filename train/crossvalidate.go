package train

import (
	"context"
	"math"
	"slices"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/task"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Validation scores every held-out prediction of the folds together.
type Validation struct {
	*Evaluation
	Protocol string `json:"protocol"` // in words
	// Split is the Protocol's, and Question what the scores answer.
	Split    string `json:"split"`
	Question string `json:"question"`
	Folds    []Fold `json:"folds"`
	// PValue is the share of shuffles, the true labels among them, that scored as well: in balanced accuracy, or R².
	PValue       Score `json:"p_value,omitzero"`
	Permutations int   `json:"permutations,omitempty"`
	// PermutationScores are those of the shuffles that could be validated.
	PermutationScores []float64 `json:"permutation_scores,omitempty"`
	// ConfoundsOnly is what a regression on the confounds scores with no matrices, on the same folds.
	ConfoundsOnly *Scores    `json:"confounds_only,omitempty"`
	Baselines     []Baseline `json:"baselines,omitempty"`
	// Predictions are in the order of the rows, if the Protocol asks for them.
	Predictions []HeldOut `json:"-"`
}

// A HeldOut is the prediction for a row by a model that never saw it.
type HeldOut struct {
	ID, Group string
	Fold      int // its place among the Folds, from 1
	// A row has a TrueLabel, or TrueTargets. The prediction's slices follow the evaluation's Classes or Targets.
	TrueLabel   string
	TrueTargets []float64
	models.Prediction
}

// A Fold is the scores of a model that never saw its rows.
type Fold struct {
	Scores
	Groups []string  `json:"groups,omitempty"`
	Winner Candidate `json:"winner"`
	// Summary is how the fold's model was trained.
	Summary *Summary `json:"-"`
}

// CrossValidate estimates how well Fit's model does on new data. All that Fit does, the search included, is
// repeated inside each fold, and no group is split unless the protocol says so.
func CrossValidate(ctx context.Context, be compute.Backend, set *dataset.Set, options Options, protocol Protocol,
) (_ *Validation, err error) {
	defer guard.Catch(&err)
	env, options, err := options.start(ctx, be)
	if err != nil {
		return nil, err
	}
	c, err := newValidating(env, set, options, protocol)
	if err != nil {
		return nil, err
	}
	run, err := runFolds(env, "folds", c.study, c.plan.folds, c.options, c.protocol, env.Begin("cross-validating", len(c.plan.folds)))
	if err != nil {
		return nil, err
	}
	v := run.validation(env, c.design)
	v.Protocol = c.protocol.describe(c.study, c.design, c.plan, c.options)
	v.Split, v.Question = c.protocol.Split, c.protocol.question(c.study, c.design)
	if run.withinFolds {
		v.Protocol += "; the folds differ in class balance, so balanced accuracy and AUC are found within each and averaged"
	}
	if err := run.compare(env, c, v); err != nil {
		return nil, err
	}
	if protocol.Predictions {
		v.Predictions = run.predictions()
	}
	v.view.sawFolds(c, v)
	v.Methods, v.Warnings = c.methods(v), env.Warnings()
	return v, nil
}

// compare adds what the scores are to be judged against.
func (r *run) compare(env job.Env, c validating, v *Validation) (err error) {
	if c.protocol.Baselines {
		if v.Baselines, err = r.baselines(env, c); err != nil {
			return err
		}
	}
	if c.protocol.Permutations > 0 {
		if err := newPermutation(r, c).test(env, v); err != nil {
			return err
		}
	}
	if r.confounds != nil {
		v.ConfoundsOnly, err = r.confoundsOnly(env, c.options)
	}
	return err
}

func (r *run) predictions() []HeldOut {
	all, number := make([]HeldOut, r.Len()), 0
	for _, fold := range r.folds {
		held := r.answeredAmong(fold.Held)
		number += min(1, len(held))
		for _, row := range held {
			p := HeldOut{ID: r.ID(row), Fold: number, TrueTargets: r.outcomes[row].Truth, Prediction: models.Prediction{Outputs: r.outputs[row]}}
			if r.Groups != nil {
				p.Group = r.Groups[row]
			}
			if !r.task.Regression {
				p.TrueLabel, p.Label, p.Probabilities = r.Labels[row], r.task.Outputs[r.outcomes[row].Predicted], score.Softmax(p.Outputs)
			}
			all[row] = p
		}
	}
	return lists.Keep(all, func(p HeldOut) bool { return p.Fold > 0 })
}

// validating is all that is settled before the first fold runs.
type validating struct {
	study    study
	design   resample.Design
	options  Options
	protocol Protocol
	plan     plan
}

func newValidating(env job.Env, set *dataset.Set, o Options, p Protocol) (c validating, err error) {
	if c.study, err = admit(env, set, o); err != nil {
		return c, err
	}
	if c.design, err = c.study.task.DesignForFolds(c.study.Set, c.study.confounds); err != nil {
		return c, err
	}
	if c.protocol, err = p.checked(c.study, c.design); err != nil {
		return c, err
	}
	if c.options, err = c.protocol.adapted(env, o, c.study, c.design); err != nil {
		return c, err
	}
	env.Warn(c.protocol.unscored(c.study, c.design)...)
	if c.protocol.confoundsTime(c.design) {
		env.Warn(timeWarning(c.study))
	}
	c.plan, err = c.protocol.planFolds(c.study, c.design)
	return c, err
}

// A run is one pass over the folds.
type run struct {
	*record
	folds   []resample.Fold
	results []foldResult
	// withinFolds holds when the scores compare rows only with others of their fold; see score.WithinFolds.
	withinFolds bool
}

// runFolds takes the step's name in a ledger.
func runFolds(env job.Env, step string, s study, folds []resample.Fold, o Options, p Protocol, advance func()) (_ *run, err error) {
	r, isShared := &run{record: newRecord(s, p.Predictions), folds: folds}, env.Ledger() != nil
	r.results, err = job.Parts(env, step, len(folds), s.foldsAtOnce(o), func(env job.Env, i int) (foldResult, error) {
		defer advance()
		env.Log = &job.Log{} // a fold's own progress would hide the whole's
		result, err := r.runFold(env, folds[i], o, p)
		if isShared {
			result.Answers = r.answers(folds[i].Held)
		}
		return result, err
	})
	if err != nil {
		return nil, err
	}
	for _, result := range r.results {
		for _, a := range result.Answers {
			r.enter(a)
		}
	}
	if !slices.Contains(r.answered, true) {
		return nil, problem.Data(s.Name(), "nothing is left to score; it needs more matrices, or a smaller %s", option.Calibration)
	}
	r.compareWithinFolds(lists.Map(r.results, func(result foldResult) bool { return result.Summary.value.ClassWeight == balanced }))
	return r, nil
}

// compareWithinFolds acts if the folds differ in their classes' shares, or their models in how they weighted those.
func (r *run) compareWithinFolds(balanced []bool) {
	if r.task.Regression {
		return
	}
	held := lists.Map(r.folds, func(fold resample.Fold) []int { return r.answeredAmong(fold.Held) })
	if len(lists.Distinct(balanced)) > 1 || score.FoldsDiffer(r.outcomes, held) {
		r.withinFolds = score.WithinFolds(r.outcomes, held)
	}
}

func (r *run) validation(env job.Env, design resample.Design) *Validation {
	v := &Validation{Evaluation: r.evaluation(design), PValue: Score(math.NaN())}
	env.Warn(r.task.TinyClasses(r.Set, min(len(r.folds), defaultFolds))...)
	for i, result := range r.results {
		summary := result.Summary.value
		env.Warn(result.Warnings...)
		if ratio := r.classRatio(); summary.ClassWeight == balanced && ratio >= 2 {
			env.Warn(balancingWarning(ratio))
		}
		v.Recentred += result.Recentred
		if outcomes := r.outcomesOf(r.folds[i].Held); len(outcomes) > 0 {
			groups := task.Sorted(lists.Pick(r.Groups, r.folds[i].Held))
			v.Folds = append(v.Folds, Fold{Scores: measure(outcomes), Groups: groups, Winner: summary.Winner, Summary: summary})
		}
	}
	return v
}

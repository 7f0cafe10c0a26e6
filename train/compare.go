package train

// What a validation is compared with: the baselines, and the confounds alone.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Baseline is a usual method, scored on a validation's own folds.
type Baseline struct {
	// Name is "mdm", or "tangent_space" for the regression on AIM's tangent space with scikit-learn's default penalty.
	Name string `json:"name"`
	Scores
	Interval   Interval    `json:"interval"`
	Groups     []Part      `json:"groups,omitempty"`
	OverGroups *OverGroups `json:"over_groups,omitempty"`
	Difference Difference  `json:"difference"`
}

// A Difference is the model's score less a baseline's, paired over the groups or, without those, over the intervals' units.
type Difference struct {
	// Of is the score's JSON key: accuracy, balanced_accuracy where the classes are weighted, or mae, in which less is better.
	Of string `json:"score"`
	// Mean is over the pairs, and Low and High are the ends of Student's 95% interval.
	Mean Score `json:"mean"`
	Low  Score `json:"low,omitzero"`
	High Score `json:"high,omitzero"`
	// PValue is that of Wilcoxon's signed-rank test, two-sided.
	PValue Score  `json:"p_value"`
	Pairs  int    `json:"pairs"`
	Over   string `json:"over"`
}

// The Names of the baselines.
const nearestMean, tangentSpace = "mdm", "tangent_space"

// baselines get the same confounds and class weights as the model, and none of its choices.
func (r *run) baselines(env job.Env, c validating) (all []Baseline, err error) {
	o, p := c.options, c.protocol
	plain := Options{
		Task: o.Task, Confounds: o.Confounds, SkipBad: o.SkipBad, MaxMemory: o.MaxMemory, DType: o.DType, Devices: o.Devices, Seed: o.Seed,
		Metric: manifold.AIM, Alpha: 1, Recenter: off, Personal: off, Embedding: "plain",
	}
	mdm, untuned := plain, plain
	mdm.Model = models.MDM
	untuned.Model, untuned.ClassWeight, untuned.FixedReference, untuned.L2, untuned.untuned = models.RMLR, o.ClassWeight, true, new(0.0), true
	p.Supervised, p.Predictions = false, false
	folds := r.folds
	if p.Split != byGroups {
		folds = foldsOfEachGroup(c.design, folds)
	}
	for _, b := range []struct {
		name string
		Options
	}{{nearestMean, mdm}, {tangentSpace, untuned}} {
		if b.Model == models.MDM && r.task.Regression {
			continue
		}
		other, err := runFolds(env, b.name, r.study, folds, b.Options, p, env.Begin("scoring the baseline "+b.name, len(folds)))
		if err != nil {
			return nil, err
		}
		e := r.scoredAlike(other.record).evaluation(c.design)
		all = append(all, Baseline{b.name, e.Scores, e.Interval, e.Groups, e.OverGroups, r.differenceFrom(other.record, c)})
	}
	return all, nil
}

// foldsOfEachGroup gives every group a model of its own, as those who ask about known people do, if it has several labels to learn.
func foldsOfEachGroup(design resample.Design, folds []resample.Fold) (own []resample.Fold) {
	if design.GroupRows() == nil {
		return folds
	}
	for _, fold := range folds {
		for _, held := range lists.Split(fold.Held, design.Groups) {
			train := lists.Keep(fold.Train, func(row int) bool { return design.Groups[row] == design.Groups[held[0]] })
			if design.HasOneLabel(train) {
				train = fold.Train
			}
			own = append(own, resample.Fold{Train: train, Held: held})
		}
	}
	return own
}

// scoredAlike has another record's outcomes compared within folds just where the run's are.
func (r *run) scoredAlike(other *record) *record {
	for row, o := range r.outcomes {
		other.answered[row] = other.answered[row] && r.answered[row]
		other.outcomes[row].Fold, other.outcomes[row].Weight = o.Fold, o.Weight
	}
	return other
}

func (r *run) differenceFrom(other *record, c validating) Difference {
	d, of := Difference{Of: "accuracy"}, func(s Scores) Score { return s.Accuracy }
	if r.task.Regression {
		d.Of, of = "mae", func(s Scores) Score { return s.MAE }
	} else if r.isBalanced(c.options) {
		d.Of, of = "balanced_accuracy", func(s Scores) Score { return s.BalancedAccuracy }
	}
	units, name := c.design.Units()
	var differences []float64
	for _, rows := range lists.Map(units, other.answeredAmong) {
		if rows != nil {
			differences = append(differences, float64(of(measure(r.outcomesOf(rows)))-of(measure(other.outcomesOf(rows)))))
		}
	}
	mean, low, high := score.MeanDifference(differences)
	d.Mean, d.Low, d.High, d.PValue = Score(mean), Score(low), Score(high), Score(score.Wilcoxon(differences))
	d.Pairs, d.Over = len(differences), name
	return d
}

// confoundsOnly scores a regression on the confounds, with no matrices.
func (r *run) confoundsOnly(env job.Env, o Options) (*Scores, error) {
	alone := newRecord(r.study, false)
	for _, fold := range r.folds {
		train := r.subset(fold.Train)
		encoded, err := r.confounds.FittedTo(train.Set).Encode(r.Subset(slices.Concat(fold.Train, fold.Held)))
		if err != nil {
			return nil, err
		}
		p := &head.Problem{Task: r.task, Train: train.Set, Balanced: train.isBalanced(o), Capacity: r.Len()}
		outputs, err := p.FitVectors(env, encoded.Rows)
		if err != nil {
			return nil, err
		}
		for i, row := range fold.Held {
			alone.enter(answer{Row: row, Outcome: r.task.Judge(r.Set, row, outputs[i])})
		}
	}
	return new(measure(r.scoredAlike(alone).outcomesOf(lists.Range(0, r.Len())))), nil
}

package train

// What a validation is compared with: the baselines, and the confounds alone.

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/stats/crossval"
	"github.com/spdrmlr/spdrmlr/internal/stats/score"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A Baseline is a usual method, scored on a validation's own folds.
type Baseline struct {
	// Name is "mdm", or "tangent_space" for the regression on AIM's tangent space with scikit-learn's default penalty.
	Name string `json:"name"`
	// Embedding is the matrix that it was given in most folds: the model's own or, of a joined model, the nearest to its best member.
	Embedding string `json:"embedding"`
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

// compare adds what the scores are to be judged against.
func (r *run) compare(env device.Env, c validating, v *Validation) (err error) {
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
	if r.Confounds != nil {
		v.ConfoundsOnly, err = r.confoundsOnly(env, c.request)
	}
	return err
}

// baselines get the same confounds and class weights as the model, and in each fold the kind of matrix that it found there.
func (r *run) baselines(env device.Env, c validating) (all []Baseline, err error) {
	o, p := c.request, c.protocol
	mdm := plan.Request{
		Model: head.MDM, Regression: o.Regression, Metric: manifold.AIM, Alpha: 1, Recenter: plan.Off, Personal: plan.Off,
		Reject: o.Reject, MaxMemory: o.MaxMemory, Seed: o.Seed,
	}
	untuned := mdm
	untuned.Model, untuned.ClassWeight, untuned.FixedReference, untuned.L2, untuned.Untuned = head.RMLR, o.ClassWeight, true, new(0.0), true
	p.Supervised, p.Predictions = false, false
	for _, b := range []struct {
		name string
		plan.Request
	}{{nearestMean, mdm}, {tangentSpace, untuned}} {
		if b.Model == head.MDM && r.Task.Regression {
			continue
		}
		tasks := r.baselineTasks(c, b.Request)
		other, err := runFolds(env, b.name, r.Study, tasks, p, env.Begin("scoring the baseline "+b.name, len(tasks)))
		if err != nil {
			return nil, err
		}
		e, embeddings := r.scoredAlike(other.record).evaluation(c.design), lists.Map(tasks, func(t foldTask) string {
			return t.request.Embedding
		})
		all = append(all, Baseline{
			Name: b.name, Embedding: embeddings[lists.Commonest(embeddings)[0]],
			Scores: e.Scores, Interval: e.Interval, Groups: e.Groups, OverGroups: e.OverGroups, Difference: r.differenceFrom(other.record, c),
		})
	}
	return all, nil
}

func (r *run) baselineTasks(c validating, request plan.Request) (tasks []foldTask) {
	facts := r.Facts()
	for i, fold := range r.folds {
		like := r.results[i].Summary.value.counterpart()
		own := request.WithEmbedding(member.Counterpart(like.Kind), [2]int{like.Copies, like.Lag}, facts)
		for _, part := range lists.Either(c.protocol.Split == WholeGroups, []crossval.Fold{fold}, foldsOfEachGroup(c.design, fold)) {
			tasks = append(tasks, foldTask{part, own, c.given.rowsOf(i)})
		}
	}
	return tasks
}

// foldsOfEachGroup gives every group a model of its own, as those who ask about known people do, if it has several labels to learn.
func foldsOfEachGroup(design crossval.Design, fold crossval.Fold) (own []crossval.Fold) {
	if design.GroupRows() == nil {
		return []crossval.Fold{fold}
	}
	for _, held := range lists.Split(fold.Held, design.Groups) {
		train := lists.Keep(fold.Train, func(row int) bool { return design.Groups[row] == design.Groups[held[0]] })
		if design.HasOneLabel(train) {
			train = fold.Train
		}
		own = append(own, crossval.Fold{Train: train, Held: held})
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
	if r.Task.Regression {
		d.Of, of = "mae", func(s Scores) Score { return s.MAE }
	} else if c.request.Balances() {
		d.Of, of = "balanced_accuracy", func(s Scores) Score { return s.BalancedAccuracy }
	}
	units, name := c.design.Units()
	var differences []float64
	for _, rows := range lists.Map(units, other.answeredAmong) {
		if rows != nil {
			differences = append(differences, float64(of(score.Of(r.outcomesOf(rows)))-of(score.Of(other.outcomesOf(rows)))))
		}
	}
	mean, low, high := score.MeanDifference(differences)
	if !r.Task.Regression { // Two shares cannot differ by more than 1.
		low, high = max(low, -1), min(high, 1)
	}
	d.Mean, d.Low, d.High, d.PValue = Score(mean), Score(low), Score(high), Score(score.Wilcoxon(differences))
	d.Pairs, d.Over = len(differences), name
	return d
}

// confoundsOnly scores a regression on the confounds, with no matrices.
func (r *run) confoundsOnly(env device.Env, request plan.Request) (*Scores, error) {
	alone := newRecord(r.Study, false)
	for _, fold := range r.folds {
		train := r.Only(fold.Train)
		encoded, err := r.Confounds.Fit(train.Set).Encode(r.Subset(slices.Concat(fold.Train, fold.Held)))
		if err != nil {
			return nil, err
		}
		train.Matrices = encoded.Rows[:train.Len()]
		outputs, err := (&head.Problem{Task: r.Task, Train: train.Set, Balanced: request.Balances()}).Regress(env, encoded.Rows[train.Len():])
		if err != nil {
			return nil, err
		}
		for i, row := range fold.Held {
			alone.enter(answer{Row: row, Outcome: r.Task.Outcome(r.Set, row, outputs[i])})
		}
	}
	return new(score.Of(r.scoredAlike(alone).outcomesOf(lists.Range(0, r.Len())))), nil
}

// counterpart is the one member that sees the most of what a model does: the one that is best by itself. With few trials some member
// beats the covariance by luck, and would make a baseline too weak. So the labels must be likelier under it by a factor of the number
// of members that were tried.
func (s *Summary) counterpart() Member {
	if s.Embeddings == nil {
		return append(s.Winner.Members, Member{Kind: member.Plain})[0] // A TSMNet has none.
	}
	loss := func(c Candidate) float64 {
		perRow := lists.Either(c.LogLoss.IsNaN(), math.Log(1-float64(c.R2))/2, float64(c.LogLoss))
		isPlain := member.Counterpart(c.Members[0].Kind) == member.Plain
		return float64(s.Matrices)*perRow + lists.Either(isPlain, 0, math.Log(float64(len(s.Embeddings))))
	}
	return slices.MinFunc(s.Embeddings, func(a, b Candidate) int { return cmp.Compare(loss(a), loss(b)) }).Members[0]
}

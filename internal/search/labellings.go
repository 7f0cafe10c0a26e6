package search

// The search as a permutation test can afford it.
//
// A test is exact whatever it computes, so long as it computes the same for the true labels as for each shuffle. So it need not nest
// one search in each fold. It takes the members' ridge regressions on the validation's own folds, and answers each fold with the
// penalties and shares that the other folds choose.

import (
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/stack"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// A Labelling gives each row the label of the row that From names.
type Labelling struct {
	From  []int
	Folds []resample.Fold
}

// A Ridges answers for the held-out rows of many labellings of the same rows.
type Ridges struct {
	joining *joining
	join    plan.Join
}

// NewRidges takes whether every held-out row is of a group that its fold has trained on.
func NewRidges(env job.Env, rows study.Training, areKnown bool) (*Ridges, error) {
	p := rows.Plan
	c := Candidate{Choice: head.Choice{Architecture: head.Architecture{Kind: head.RMLR, Geometry: p.JoinedGeometry()}}}
	c.Recentred = p.Recentring == plan.On || areKnown && p.Recentring == plan.Auto
	if areKnown && p.OwnHeads != plan.Off && rows.OfPeople().Len() == rows.Len() {
		c.Gamma, c.Recentred = plan.JoinedGamma, recentresPeople(rows)
	}
	r := &Ridges{join: plan.Join{Members: member.All(member.Shape{})[:1], Costs: []float64{1}, Budget: 1}}
	if p.Join != nil {
		r.join = *p.Join
	}
	var err error
	r.joining, err = newJoining(env, rows, c)
	return r, err
}

// AtOnce is how many labellings Outputs should be given at a time, for memory to hold all their answers.
func (r *Ridges) AtOnce() int {
	const mostNumbers, usualPenalties = 1 << 24, 7
	rows := r.joining.rows
	return max(1, mostNumbers/(rows.Len()*len(rows.Task.Outputs)*(1+usualPenalties*len(r.join.Members))))
}

// Outputs has, for each labelling, those of the held-out rows of each fold in turn.
func (r *Ridges) Outputs(env job.Env, labellings []Labelling) ([][][]float64, error) {
	const usualShuffles = 100
	all, members, cores := r.joining.rows, r.join.Members, runtime.GOMAXPROCS(0)
	questions := lists.Map(labellings, func(l Labelling) question {
		rows := all
		rows.Study = all.Relabelled(lists.Range(0, all.Len()), l.From)
		return question{r.joining.labelledAs(rows), l.Folds}
	})
	pools := lists.Map(questions, func(q question) stack.Pool {
		return stack.Pool{Lesson: q.lesson, Folds: q.folds, Answers: make([][]stack.Answers, len(members)),
			Costs: r.join.Costs, Budget: r.join.Budget, Usual: r.join.Usual}
	})
	// A single member's labellings are shared among the cores, and otherwise the members are.
	parts := slices.Collect(slices.Chunk(lists.Range(0, len(pools)), lists.Either(len(members) == 1, (len(pools)+cores-1)/cores, len(pools))))
	penalties := all.Plan.RidgePenalties(all.Len(), r.joining.candidate.Gamma)
	atOnce := lists.Either(all.Len() <= all.Plan.SearchedRows || len(members) == 1, cores, 1)
	err := env.Roughly().Each(len(members)*len(parts), atOnce, func(env job.Env, task int) error {
		m, part := task%len(members), parts[task/len(members)]
		answers, err := heldOut(env, members[m], lists.Pick(questions, part), usualShuffles, penalties)
		for k := 0; err == nil && k < len(part); k++ {
			pools[part[k]].Answers[m] = answers[k]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	outputs := make([][][]float64, len(pools))
	return outputs, env.Each(len(pools), cores, func(_ job.Env, i int) error {
		outputs[i] = slices.Collect(slices.Chunk([]float64(pools[i].CrossFitted()), len(all.Task.Outputs)))
		rest := outputs[i]
		for _, fold := range pools[i].Folds {
			mean := pools[i].Mean(fold.Train)
			for _, own := range rest[:len(fold.Held)] {
				floats.Add(own, mean)
				questions[i].decode(own)
			}
			rest = rest[len(fold.Held):]
		}
		return nil
	})
}

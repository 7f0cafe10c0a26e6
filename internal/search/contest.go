package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Scoring candidates on held-out rows.

// A contest scores candidates on one set of folds, in as many rounds as it takes.
type contest struct {
	rows   study.Training
	folds  []resample.Fold
	atOnce int
	// prepared keeps each fold's rows for later rounds, under the keys of the steps that they have been through.
	// It is nil where memory is short.
	prepared []map[string]*head.Problem
}

// foldsFor cuts the folds that ask about known people, or about strangers. It is nil if none can be scored.
func foldsFor(rows study.Training, ofKnown bool) []resample.Fold {
	design := rows.Design()
	cut := func() []resample.Fold {
		return design.Usable(lists.Either(ofKnown, design.FoldsWithin, design.Folds)(plan.Folds))
	}
	if folds := cut(); folds != nil || design.Spans == nil {
		return folds
	}
	// Each class has one span. Its parts would flatter a score, but they choose a model better than nothing does.
	design.Spans = nil
	return cut()
}

// newContest is for matrices of up to a size. It is nil if no fold can be scored.
func newContest(rows study.Training, ofKnown bool, size int) *contest {
	rows.Capacity = rows.Len() // which shapes the graphs, and so the rounding: it must not depend on what the rows are a part of
	c := &contest{rows: rows, folds: foldsFor(rows, ofKnown), atOnce: rows.FitsAtOnce(size)}
	if c.folds == nil {
		return nil
	}
	if c.atOnce >= len(c.folds) {
		c.prepared = lists.Map(c.folds, func(resample.Fold) map[string]*head.Problem { return map[string]*head.Problem{} })
	}
	return c
}

// score returns each candidate at each penalty, with its scores.
func (c *contest) score(env job.Env, title string, candidates []Candidate, penalties []float64) (scored []Candidate, err error) {
	advance := env.Begin(title, len(c.folds)*len(candidates))
	byFold := make([][][]score.Tally, len(c.folds))
	err = env.Roughly().Each(len(c.folds), c.atOnce, func(env job.Env, fold int) (err error) {
		byFold[fold], err = c.tryInFold(env, fold, candidates, penalties, advance)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, candidate := range candidates {
		for k, l2 := range penalties {
			var held score.Tally
			for _, tallies := range byFold {
				held.Add(tallies[i][k])
			}
			candidate.L2 = l2
			scored = append(scored, candidate.scoredBy(held, c.rows))
		}
	}
	return scored, nil
}

// extended tries more penalties for a winner at the edge of their grid, and sets them beside its others.
func (c *contest) extended(env job.Env, scored []Candidate, winner Candidate) ([]Candidate, error) {
	family := lists.Keep(scored, func(other Candidate) bool { return other.family() == winner.family() })
	penalties := c.rows.Plan.PenaltiesBeyond(winner.L2, lists.Map(family, func(other Candidate) float64 { return other.L2 }))
	if len(penalties) == 0 {
		return scored, nil
	}
	more, err := c.score(env, "extending the grid", []Candidate{winner}, penalties)
	scored = slices.Concat(scored, more)
	families := lists.Distinct(lists.Map(scored, Candidate.family))
	slices.SortStableFunc(scored, func(a, b Candidate) int {
		return cmp.Or(slices.Index(families, a.family())-slices.Index(families, b.family()), cmp.Compare(b.L2, a.L2))
	})
	return scored, err
}

func (c *contest) keyOf(candidate Candidate) string {
	return strings.Join(lists.Map(candidate.Steps(c.rows), func(s stage.Step) string { return s.Key }), "; ")
}

// tryInFold scores each candidate at each penalty. Those that have the same steps share one fit of them.
func (c *contest) tryInFold(env job.Env, fold int, candidates []Candidate, penalties []float64, advance func()) ([][]score.Tally, error) {
	tallies := make([][]score.Tally, len(candidates))
	for _, alike := range lists.Partition(lists.Map(candidates, c.keyOf)) {
		p, err := c.problem(env, fold, candidates[alike[0]])
		if err != nil {
			return nil, err
		}
		distinct := lists.Keep(alike, func(i int) bool { return twinOf(candidates, i) == i })
		// A learned reference takes long, and queues for one trainer, so the others run beside it.
		err = env.Each(len(distinct), min(2, c.atOnce), func(env job.Env, k int) (err error) {
			attempt := head.RMLRPlan{Choice: candidates[distinct[k]].Choice, ReferenceL2: c.rows.Plan.FixedL2()}
			tallies[distinct[k]], err = p.TryRMLR(env, attempt, penalties)
			advance()
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, i := range alike {
			if twin := twinOf(candidates, i); twin != i {
				tallies[i] = tallies[twin]
				advance()
			}
		}
	}
	return tallies, nil
}

// problem fits a candidate's steps to a fold's training rows, and takes the held rows through them.
func (c *contest) problem(env job.Env, fold int, candidate Candidate) (*head.Problem, error) {
	key := c.keyOf(candidate)
	if c.prepared != nil && c.prepared[fold][key] != nil {
		return c.prepared[fold][key], nil
	}
	stages, train, err := stage.RecipeOf(candidate.Steps(c.rows)).Fit(env, c.rows.Subset(c.folds[fold].Train))
	if err != nil {
		return nil, err
	}
	held, err := stages.Meeting(env, c.rows.Subset(c.folds[fold].Held))
	if err != nil {
		return nil, err
	}
	p := candidate.Problem(c.rows, train, held)
	if c.prepared != nil {
		c.prepared[fold][key] = p
	}
	return p, nil
}

// isTwinOfLEM holds for AIM after recentring, since the mean is then the identity.
func (c Candidate) isTwinOfLEM() bool {
	return c.Recentred && c.Metric == manifold.AIM && !c.LearnedReference
}

// twinOf returns the place of a candidate that fits the same model as the one at i, or else i.
func twinOf(candidates []Candidate, i int) int {
	c := candidates[i]
	if !c.isTwinOfLEM() {
		return i
	}
	c.Metric = manifold.LEM
	if twin := slices.IndexFunc(candidates, func(other Candidate) bool { return other.family() == c.family() }); twin >= 0 {
		return twin
	}
	return i
}

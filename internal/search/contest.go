package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stack"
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
	// ofKnown holds if the folds are cut within the groups.
	ofKnown bool
	// prepared keeps rows for later rounds, by the steps that they have been through. It is nil where memory is short.
	prepared *sync.Map
	// share is the part of the rows that it has, if it has only some of their classes. Penalties are against the mean loss of all.
	share float64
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
func newContest(all study.Training, ofKnown bool, size int) *contest {
	rows := all.WithFewerClasses(plan.MostSearchedClasses)
	rows.Capacity = rows.Len() // which shapes the graphs, and so the rounding: it must not depend on what the rows are a part of
	c := &contest{rows: rows, folds: foldsFor(rows, ofKnown), atOnce: rows.FitsAtOnce(size), ofKnown: ofKnown}
	c.share = float64(rows.Len()) / float64(all.Len())
	if c.folds == nil {
		return nil
	}
	if c.atOnce >= len(c.folds) {
		c.prepared = &sync.Map{}
	}
	return c
}

// score returns each candidate at each penalty, with its scores.
func (c *contest) score(env job.Env, title string, candidates []Candidate, penalties []float64) (scored []Candidate, err error) {
	distinct := lists.Where(len(candidates), func(i int) bool { return twinOf(candidates, i) == i })
	advance := env.Begin(title, len(c.folds)*len(distinct))
	tallies := lists.Map(candidates, func(Candidate) [][]score.Tally { return make([][]score.Tally, len(c.folds)) })
	try := func(env job.Env, p *head.Problem, i, fold int) (err error) {
		defer advance()
		attempt := head.RMLRPlan{Choice: candidates[i].Choice, ReferenceL2: c.rows.Plan.FixedL2() / c.share}
		tallies[i][fold], err = p.TryRMLR(env, attempt, lists.Map(penalties, func(l2 float64) float64 { return l2 / c.share }))
		return err
	}
	for _, alike := range lists.Split(distinct, lists.Map(candidates, c.keyOf)) {
		like := candidates[alike[0]]
		// A known person's later rows will meet a mean that they had no part in, and so must the held-out ones.
		tryAll := lists.Either(like.stepsReadLabels(c.rows) || like.Recentred && c.ofKnown, c.tryFoldByFold, c.tryOnSharedSteps)
		if err := tryAll(env.Roughly(), like, alike, try); err != nil {
			return nil, err
		}
	}
	for i, candidate := range candidates {
		for k, l2 := range penalties {
			var held score.Tally
			for _, ofFold := range tallies[twinOf(candidates, i)] {
				held.Add(ofFold[k])
			}
			candidate.L2 = l2
			scored = append(scored, candidate.scoredBy(held, c.rows))
		}
	}
	return scored, nil
}

// raced is score for a large problem. Only the first candidate is tried at every penalty. All have vectors of one variance, and so
// about the same best penalty: the others are tried at that, after the one above it, which gives them a start.
func (c *contest) raced(env job.Env, title string, candidates []Candidate) ([]Candidate, error) {
	p := c.rows.Plan
	if c.rows.Groups == nil { // Groups differ too much for some to stand for the rest.
		held := func(folds []resample.Fold) int { return len(stack.Pool{Folds: folds}.Held()) }
		for len(c.folds) > 2 && held(c.folds[1:]) >= plan.EnoughHeldRows {
			c.folds = c.folds[1:]
		}
	}
	first, err := c.score(env, title, candidates[:1], p.Penalties())
	if err == nil {
		first, err = c.extended(env, first, first[best(first)])
	}
	if err != nil || len(candidates) == 1 {
		return first, err
	}
	others, err := c.score(env, "trying other metrics", candidates[1:], p.PenaltiesDownTo(first[best(first)].L2))
	return append(first, others...), err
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

// An attempt scores the candidate at a place on the problem of a fold.
type attempt func(env job.Env, p *head.Problem, candidate, fold int) error

// tryOnSharedSteps is for candidates whose steps are those of like, and read no labels. They are fitted once, to all the rows, and so
// are each candidate's tangent vectors.
func (c *contest) tryOnSharedSteps(env job.Env, like Candidate, candidates []int, try attempt) error {
	whole, err := c.kept(c.keyOf(like), func() (*head.Problem, error) {
		_, all, err := stage.RecipeOf(like.Steps(c.rows)).Fit(env, c.rows.Set)
		if err != nil {
			return nil, err
		}
		return like.Problem(c.rows, all, nil), nil
	})
	if err != nil {
		return err
	}
	for _, i := range candidates {
		err := env.Each(len(c.folds), c.atOnce, func(env job.Env, fold int) error { return try(env, whole.Fold(c.folds[fold]), i, fold) })
		if err != nil {
			return err
		}
	}
	return nil
}

// tryFoldByFold fits the steps to each fold's training rows, and takes its held rows through them.
func (c *contest) tryFoldByFold(env job.Env, like Candidate, candidates []int, try attempt) error {
	return env.Each(len(c.folds), c.atOnce, func(env job.Env, fold int) error {
		p, err := c.kept(fmt.Sprint(c.keyOf(like), fold), func() (*head.Problem, error) {
			stages, train, err := stage.RecipeOf(like.Steps(c.rows)).Fit(env, c.rows.Subset(c.folds[fold].Train))
			if err != nil {
				return nil, err
			}
			held, err := stages.Meeting(env, c.rows.Subset(c.folds[fold].Held))
			return like.Problem(c.rows, train, held), err
		})
		for k := 0; k < len(candidates) && err == nil; k++ {
			err = try(env, p, candidates[k], fold)
		}
		return err
	})
}

// kept prepares a problem, unless an earlier round has.
func (c *contest) kept(key string, prepare func() (*head.Problem, error)) (*head.Problem, error) {
	if c.prepared == nil {
		return prepare()
	}
	if p, found := c.prepared.Load(key); found {
		return p.(*head.Problem), nil
	}
	p, err := prepare()
	if err == nil {
		c.prepared.Store(key, p)
	}
	return p, err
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

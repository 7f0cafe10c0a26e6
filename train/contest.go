package train

// Scoring candidates on held-out rows.

import (
	"cmp"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const defaultFolds = 5

// A contest scores candidates on one set of folds, in as many rounds as it takes.
type contest struct {
	rows    training
	folds   []resample.Fold
	options Options
	// prepared keeps each fold's rows, as some stages left them, for later rounds. It is nil where memory is short.
	prepared []map[audience]*head.Problem
}

// newContest is nil if none of the folds can be scored.
func newContest(rows training, design resample.Design, folds []resample.Fold, o Options) *contest {
	c := &contest{rows: rows, folds: usable(design, folds), options: o}
	if c.folds == nil {
		return nil
	}
	if rows.fitsAtOnce(o) >= len(c.folds) {
		c.prepared = lists.Map(c.folds, func(resample.Fold) map[audience]*head.Problem { return map[audience]*head.Problem{} })
	}
	return c
}

// usable keeps the folds that have something to learn, and of their held rows those that could have been learned.
func usable(design resample.Design, folds []resample.Fold) []resample.Fold {
	return lists.Keep(lists.Map(folds, design.Scorable), func(fold resample.Fold) bool {
		return len(fold.Held) > 0 && !design.HasOneLabel(fold.Train)
	})
}

// round returns each candidate at each penalty, with its scores.
func (c *contest) round(env job.Env, title string, candidates []Candidate, penalties []float64) ([]Candidate, error) {
	advance := env.Begin(title, len(c.folds)*len(candidates))
	byFold := make([][][]score.Tally, len(c.folds))
	err := env.Roughly().Each(len(c.folds), c.rows.fitsAtOnce(c.options), func(env job.Env, fold int) (err error) {
		byFold[fold], err = c.tryInFold(env, fold, candidates, penalties, advance)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.pooled(candidates, penalties, byFold), nil
}

// pooled takes tallies by fold, candidate and penalty.
func (c *contest) pooled(candidates []Candidate, penalties []float64, byFold [][][]score.Tally) (scored []Candidate) {
	for i, candidate := range candidates {
		for k, l2 := range penalties {
			var held score.Tally
			for _, tallies := range byFold {
				held.Add(tallies[i][k])
			}
			candidate.L2 = l2
			scored = append(scored, candidate.scoredBy(held, c.rows.balanced))
		}
	}
	return scored
}

// extended tries more penalties for a winner at the edge of their grid, and sets them beside its others.
func (c *contest) extended(env job.Env, scored []Candidate, winner Candidate) ([]Candidate, error) {
	family := lists.Keep(scored, func(other Candidate) bool { return other.Family() == winner.Family() })
	penalties := c.options.penaltiesBeyond(winner.L2, lists.Map(family, func(other Candidate) float64 { return other.L2 }))
	if len(penalties) == 0 {
		return scored, nil
	}
	more, err := c.round(env, "extending the grid", []Candidate{winner}, penalties)
	scored = slices.Concat(scored, more)
	families := lists.Distinct(lists.Map(scored, Candidate.Family))
	slices.SortStableFunc(scored, func(a, b Candidate) int {
		return cmp.Or(slices.Index(families, a.Family())-slices.Index(families, b.Family()), cmp.Compare(b.L2, a.L2))
	})
	return scored, err
}

// tryInFold scores each candidate at each penalty. Those that have the same stages share one fit of them.
func (c *contest) tryInFold(env job.Env, fold int, candidates []Candidate, penalties []float64, advance func()) ([][]score.Tally, error) {
	tallies := make([][]score.Tally, len(candidates))
	for _, alike := range lists.Partition(lists.Map(candidates, Candidate.audience)) {
		p, err := c.problem(env, fold, candidates[alike[0]])
		if err != nil {
			return nil, err
		}
		distinct := lists.Keep(alike, func(i int) bool { return twinOf(candidates, i) == i })
		// A learned reference takes long, and queues for one trainer, so the others run beside it.
		err = env.Each(len(distinct), min(2, c.rows.fitsAtOnce(c.options)), func(env job.Env, k int) (err error) {
			plan := head.RMLRPlan{Choice: candidates[distinct[k]].choice(), ReferenceL2: c.options.fixedL2()}
			tallies[distinct[k]], err = p.TryRMLR(env, plan, penalties)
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

// problem fits a candidate's stages to a fold's training rows, and takes the held rows through them.
func (c *contest) problem(env job.Env, fold int, candidate Candidate) (*head.Problem, error) {
	if c.prepared != nil && c.prepared[fold][candidate.audience()] != nil {
		return c.prepared[fold][candidate.audience()], nil
	}
	stages, train, err := stagesOf(candidate, c.rows).Fit(env, c.rows.Subset(c.folds[fold].Train))
	if err != nil {
		return nil, err
	}
	held, err := stages.Meeting(env, c.rows.Subset(c.folds[fold].Held))
	if err != nil {
		return nil, err
	}
	p := c.rows.problem(candidate, train, held)
	if c.prepared != nil {
		c.prepared[fold][candidate.audience()] = p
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
	if twin := slices.IndexFunc(candidates, func(other Candidate) bool { return other.Family() == c.Family() }); twin >= 0 {
		return twin
	}
	return i
}

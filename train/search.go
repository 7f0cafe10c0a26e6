package train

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

const defaultFolds = 5

// search returns each candidate at each penalty, with its scores out of fold.
// It returns them as they are when there is nothing to choose, and networks too, which are compared as they are fitted.
func search(env job.Env, rows training, candidates []Candidate, o Options) ([]Candidate, error) {
	if o.Model != models.RMLR || !o.searches() {
		return candidates, nil
	}
	design := rows.task.Design(rows.Set)
	folds := usable(design, design.Folds(defaultFolds))
	if folds == nil {
		env.Warnf("no fold can be scored, as no class is in two of them, so there is no search: the model is %s", candidates[0])
		return candidates, nil
	}
	advance := env.Begin("searching", len(folds)*len(candidates))
	byFold := make([][][]score.Tally, len(folds)) // by fold, candidate and penalty
	err := env.Roughly().Each(len(folds), rows.fitsAtOnce(o), func(env job.Env, i int) (err error) {
		byFold[i], err = tryInFold(env, rows, folds[i], candidates, o, advance)
		return err
	})
	if err != nil {
		return nil, err
	}
	var scored []Candidate
	for i, c := range candidates {
		for k, l2 := range o.penalties() {
			var held score.Tally
			for _, tallies := range byFold {
				held.Add(tallies[i][k])
			}
			c.L2 = l2
			scored = append(scored, c.scoredBy(held, rows.balanced))
		}
	}
	return scored, nil
}

// usable keeps the folds that have something to learn, and of their held rows those that could have been learned.
func usable(design resample.Design, folds []resample.Fold) []resample.Fold {
	return lists.Keep(lists.Map(folds, design.Scorable), func(fold resample.Fold) bool {
		return len(fold.Held) > 0 && !design.HasOneLabel(fold.Train)
	})
}

// fitsAtOnce lets one fold's features and compilations overlap another's steps, where memory allows.
func (s study) fitsAtOnce(o Options) int {
	const smallBytes = 32 << 20 // beyond this a single fold keeps every core busy
	if s.Bytes() > smallBytes {
		return 1
	}
	return max(1, min(defaultFolds, int(o.MaxMemory/(s.bytesPerRow()*int64(s.Len())))))
}

// tryInFold scores each candidate at each penalty. Those that have the same stages share one fit of them.
func tryInFold(env job.Env, rows training, fold resample.Fold, candidates []Candidate, o Options, advance func()) ([][]score.Tally, error) {
	tallies := make([][]score.Tally, len(candidates))
	for _, alike := range lists.Partition(lists.Map(candidates, func(c Candidate) bool { return c.Recentred })) {
		p, err := rows.inFold(env, candidates[alike[0]], fold)
		if err != nil {
			return nil, err
		}
		distinct := lists.Keep(alike, func(i int) bool { return twinOf(candidates, i) == i })
		// A learned reference has a trainer of its own, so it runs beside the others.
		err = env.Each(len(distinct), min(2, rows.fitsAtOnce(o)), func(env job.Env, k int) (err error) {
			plan := head.RMLRPlan{Choice: candidates[distinct[k]].choice(), ReferenceL2: o.fixedL2()}
			tallies[distinct[k]], err = p.TryRMLR(env, plan, o.penalties())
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

// inFold fits a candidate's stages to a fold's training rows, and takes the held rows through them.
func (t training) inFold(env job.Env, c Candidate, fold resample.Fold) (*head.Problem, error) {
	stages, train, err := stagesOf(c, t).Fit(env, t.Subset(fold.Train))
	if err != nil {
		return nil, err
	}
	held, err := stages.Meeting(env, t.Subset(fold.Held))
	return t.problem(c, train, held), err
}

// twinOf returns the place of a candidate that fits the same model as the one at i, or else i.
// After recentring the mean is the identity, where AIM is LEM.
func twinOf(candidates []Candidate, i int) int {
	c := candidates[i]
	if !c.Recentred || c.Metric != manifold.AIM || c.LearnedReference {
		return i
	}
	c.Metric = manifold.LEM
	if twin := slices.IndexFunc(candidates, func(other Candidate) bool { return other.Family() == c.Family() }); twin >= 0 {
		return twin
	}
	return i
}

package train

// The permutation test where only the convex fit reads labels, so that all shuffles share each fold's stages and features.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// sharesFeatures holds when one classifier, which nothing chose and whose features read no label, served each fold's held rows.
func (t *permutation) sharesFeatures() bool {
	whole, err := plan.Resolve(t.request, t.Facts())
	if err != nil || !t.keepsFolds || whole.Model != head.RMLR || whole.Searches() || whole.InBatches || t.protocol.Supervised ||
		whole.WeighsClasses() {
		return false
	}
	for i, fold := range t.folds {
		c := t.results[i].Summary.value.Winner
		servedAll := (!c.Personal || t.knowsEveryone(fold)) && (!c.Recentred || t.results[i].Recentred == len(t.answeredAmong(fold.Held)))
		if c.searched().ReadsLabels(study.Training{Study: t.Study}) || !servedAll {
			return false
		}
	}
	return true
}

// knowsEveryone holds when each group has a head in a fold, and no session is recentred beyond what training gave it.
func (t *permutation) knowsEveryone(fold resample.Fold) bool {
	return len(t.Only(fold.Train).People()) == len(lists.Distinct(t.Groups)) && !t.protocol.recentresSessions(t.request)
}

// A trial is the predictions for one way that the labels fall.
type trial struct {
	from     []int
	outcomes []score.Outcome
	balanced []bool // in each fold
}

// scoreOnFeatures scores the true labels again, in just the way that it scores the shuffles. So the test is exact with rough fits too.
func (t *permutation) scoreOnFeatures(env job.Env) ([]float64, error) {
	const mostOutcomes, fewestTrials = 1 << 20, 8 // at a time
	total, batch := 1+t.protocol.Permutations, head.FitsSideBySide(len(t.Task.Outputs))
	advance := env.Begin("permuting", len(t.folds)*total)
	env.Log = nil // whose warnings the observed run has given
	return t.inParts(env, 0, batch, func(env job.Env, part []int, draw func(i int) []int) (scores []float64, err error) {
		for round := range slices.Chunk(part, roundedUp(max(fewestTrials, mostOutcomes/t.Len()), batch)) {
			trials := lists.Map(round, func(i int) trial {
				return trial{draw(i), make([]score.Outcome, t.Len()), make([]bool, len(t.folds))}
			})
			for fold := range t.folds {
				if err := t.fitFold(env, fold, trials, advance); err != nil {
					return nil, err
				}
			}
			scores = append(scores, lists.Map(trials, t.headlineOf)...)
		}
		return scores, nil
	})
}

func (t *permutation) headlineOf(one trial) float64 {
	r := run{record: &record{Study: t.Study, answered: t.answered, outcomes: one.outcomes}, folds: t.folds}
	r.compareWithinFolds(one.balanced)
	return r.headline()
}

// fitFold fills in every trial's outcomes for the rows that one fold holds out.
func (t *permutation) fitFold(env job.Env, fold int, trials []trial, advance func()) error {
	c, train, held := t.results[fold].Summary.value.Winner.searched(), t.folds[fold].Train, t.answeredAmong(t.folds[fold].Held)
	if held == nil {
		return nil
	}
	rows, err := t.Only(train).ForTraining(env, t.request)
	if err != nil {
		return err
	}
	stages, prepared, err := stage.RecipeOf(c.Steps(rows)).Fit(env, rows.Set)
	if err != nil {
		return err
	}
	if stages, err = stages.Calibrated(env, t.Subset(t.calibrating(t.folds[fold]))); err != nil {
		return err
	}
	scored, err := stages.Transform(env, t.Subset(held), stage.NewFindings(len(held)))
	if err != nil {
		return err
	}
	fitted := lists.Without(len(train), rows.Outliers)
	rows.Plan.IsBalanced = false // which would let the true labels weigh the features' scale
	return c.Problem(rows, prepared, scored).FitEach(env, c.Choice, head.Labellings{
		Count: len(trials),
		At: func(i int) head.Labelling {
			s := t.Relabelled(train, trials[i].from)
			trials[i].balanced[fold] = t.request.Balances(s.ClassRatio())
			return head.Labelling{Train: s.Subset(fitted), Balanced: trials[i].balanced[fold]}
		},
		Use: func(i int, outputs [][]float64) {
			for k, row := range held {
				trials[i].outcomes[row] = t.Task.Judge(t.Set, trials[i].from[row], outputs[k])
			}
			advance()
		},
	})
}

// calibrating lists the held rows that give their sessions' means.
func (t *permutation) calibrating(fold resample.Fold) (rows []int) {
	if t.protocol.Calibration == 0 {
		return fold.Held
	}
	for _, session := range lists.Split(fold.Held, stage.Recordings(t.Set)) {
		rows = append(rows, session[:min(len(session), t.protocol.Calibration)]...)
	}
	return rows
}

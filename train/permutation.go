package train

// The permutation test.

import (
	"math"
	"math/rand/v2"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
)

// A permutation repeats an observed run with shuffled labels.
type permutation struct {
	*run
	design   resample.Design
	options  Options
	protocol Protocol

	shuffler resample.Shuffler
	random   *rand.Rand
	// keepsFolds holds when every shuffle has the observed run's.
	keepsFolds bool
}

func newPermutation(observed *run, c validating) *permutation {
	t := &permutation{run: observed, design: c.design, options: c.options, protocol: c.protocol}
	t.shuffler, t.random = c.design.Shuffler(), rand.New(rand.NewPCG(c.options.Seed, 0))
	if !c.design.FoldsFollowLabels(c.protocol.Split == within) {
		t.keepsFolds = true
	} else if inFolds, plenty := t.shuffler.Within(t.folds); plenty && !c.plan.evened {
		t.shuffler, t.keepsFolds = inFolds, true
	}
	return t
}

// test sets the validation's p-value.
func (t *permutation) test(env job.Env, v *Validation) (err error) {
	if t.shuffler.IsCoarse() {
		env.Warnf("the labels come in so few groups or runs that they can fall in only about %.0f ways, so p cannot be small, whatever the data",
			t.shuffler.Ways())
	}
	if !t.shuffler.ByRuns {
		v.Protocol += "; the labels lie in a few long runs whose neighbours are no more alike than other rows, so single rows are shuffled"
	}
	scoreAll := t.scoreAnew
	if t.sharesFeatures() {
		scoreAll, env.Rough = t.scoreOnFeatures, true
	}
	observed, shuffled, err := scoreAll(env)
	v.PValue, v.Permutations = Score(score.PValue(observed, shuffled)), t.protocol.Permutations
	return err
}

// scoreAnew runs the whole validation for each shuffle.
func (t *permutation) scoreAnew(env job.Env) (observed float64, shuffled []float64, err error) {
	advance := env.Begin("permuting", len(t.folds)*t.protocol.Permutations)
	shuffled = make([]float64, t.protocol.Permutations)
	for i := range shuffled {
		from := t.shuffler.Shuffle(t.random)
		s, design := t.relabelled(lists.Range(0, t.Len()), from), t.design.Relabelled(from)
		folds := t.folds
		if !t.keepsFolds {
			folds, _ = design.Evened(t.protocol.cut(design))
		}
		if _, err := t.options.recentres(s); err != nil || checkFolds(s, design, folds) != nil {
			shuffled[i] = math.NaN() // a shuffle that cannot be validated counts against the claim
			continue
		}
		r, err := runFolds(env, s, folds, t.options, t.protocol, advance)
		if err != nil {
			return 0, nil, err
		}
		shuffled[i] = r.headline()
	}
	return t.headline(), shuffled, nil
}

// relabelled returns some rows, each with the label of the row that from names.
func (s study) relabelled(rows, from []int) study {
	givers, all := lists.Pick(from, rows), s.Set
	s = s.subset(rows)
	s.Labels, s.Targets = lists.Pick(all.Labels, givers), lists.Pick(all.Targets, givers)
	return s
}

func (r *run) headline() float64 { return score.Of(r.outcomesOf(lists.Range(0, r.Len()))).Headline() }

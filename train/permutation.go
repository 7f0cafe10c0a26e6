package train

import (
	"math"
	"math/rand/v2"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/score"
)

// permute repeats the whole validation with shuffled labels, and sets the p-value.
func (v *Validation) permute(env job.Env, observed *run, design resample.Design, o Options, p Protocol, advance func()) error {
	shuffler, random := design.Shuffler(), rand.New(rand.NewPCG(o.Seed, 0))
	if shuffler.IsCoarse() {
		env.Warnf("the labels come in so few groups or runs that they can fall in only about %.0f ways, so p cannot be small, whatever the data",
			shuffler.Ways())
	}
	if !shuffler.ByRuns {
		v.Protocol += "; the labels lie in a few long runs whose neighbours are no more alike than other rows, so single rows are shuffled"
	}
	shuffled := make([]float64, p.Permutations)
	for i := range shuffled {
		from, s := shuffler.Shuffle(random), observed.study
		relabelled := *s.Set
		relabelled.Labels, relabelled.Targets = lists.Pick(s.Labels, from), lists.Pick(s.Targets, from)
		s.Set = &relabelled

		shuffled[i] = math.NaN() // a shuffle that cannot be validated counts against the claim
		folds, err := p.planFolds(s, design.Relabelled(from))
		if _, unusable := o.recentres(s); err != nil || unusable != nil {
			continue
		}
		r, err := runFolds(env, s, folds.folds, o, p, advance)
		if err != nil {
			return err
		}
		shuffled[i] = r.headline()
	}
	v.PValue, v.Permutations = Score(score.PValue(observed.headline(), shuffled)), p.Permutations
	return nil
}

func (r *run) headline() float64 { return score.Of(r.outcomesOf(lists.Range(0, r.Len()))).Headline() }

package train

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/task"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// A view is what an evaluation keeps for Explain: its rows and their outputs, and how the models saw them.
type view struct {
	*record
	design resample.Design
	// folds are the validation's, or nil.
	folds        []resample.Fold
	recentred    bool
	embedding    string
	bands        [][2]float64
	pValue       Score
	permutations int
	// confoundsTime holds where each class is one block of time.
	confoundsTime bool
}

// sawFolds takes the embedding that won most often, and the bands of the first fold that it won.
func (v *view) sawFolds(c validating, result *Validation) {
	v.folds, v.recentred = c.plan.folds, 2*result.Recentred > result.Count
	v.pValue, v.permutations, v.confoundsTime = result.PValue, result.Permutations, c.protocol.confoundsTime(c.design)
	usual := result.Folds[commonest(lists.Map(result.Folds, func(f Fold) string { return f.Winner.Embedding }))[0]]
	v.embedding, v.bands = usual.Winner.Embedding, usual.Summary.Bands
}

// commonest returns the places of the commonest key.
func commonest(keys []string) []int {
	return slices.MaxFunc(lists.Partition(keys), func(a, b []int) int { return len(a) - len(b) })
}

func (v *view) sawModel(spec models.Spec, result *Evaluation) {
	v.recentred, v.embedding = 2*result.Recentred > result.Count, spec.Embedding
	if summary := summaryIn(spec); summary != nil {
		v.bands = summary.Bands
	}
	// Prediction has found them all, so their kinds are all that is left to tell. Without those the rows are shown as they are.
	v.confounds, _ = task.ConfoundsOf(v.Set, spec.Confounds)
}

// summaryIn is nil for a model that was imported.
func summaryIn(spec models.Spec) (summary *Summary) {
	if json.Unmarshal(spec.Training, &summary) != nil {
		return nil
	}
	return summary
}

// whyNoPatterns is empty if the score is above chance: by the permutations if there are enough, and otherwise by the interval.
func (v *view) whyNoPatterns(e *Evaluation) string {
	const level, fewestPermutations, reason = 0.05, 19, ", so a pattern would show noise, and look no less convincing for it"
	switch low := e.Interval.Low; {
	case v.confoundsTime:
		return "each class was recorded in one block, so a pattern could as well show a drift of the sensors"
	case v.permutations >= fewestPermutations && v.pValue <= level:
		return ""
	case v.permutations >= fewestPermutations:
		return fmt.Sprintf("the score is not above chance (p = %.2g)"+reason, v.pValue)
	case low.BalancedAccuracy > e.BalancedChance || low.AUC > 0.5 || low.R2 > 0:
		return ""
	}
	return "the score is not above chance by its 95% interval" + reason
}

// A sight is a sample of the rows, conditioned, and with the confounds and the groups' own means taken out as the models took them.
type sight struct {
	study
	raw          *dataset.Set
	rows         []int // in the view
	conditioning stage.Conditioning
	// vectors are in AIM's tangent space at the mean G. colour is G^½, and whitening its inverse.
	vectors           [][]float64
	colour, whitening []float64
}

func (v *view) sight(env job.Env) (s sight, err error) {
	s.rows = v.answeredAmong(v.shown)
	s.study = v.subset(s.rows)
	if s.raw, err = s.Load(); err != nil {
		return s, err
	}
	recipe := stage.Recipe{stage.FitCovariance, stage.FitConditioning}
	if s.confounds != nil {
		recipe = append(recipe, stage.Deconfounder(s.confounds))
	}
	stages, rows, err := recipe.Fit(env, s.raw)
	if err != nil {
		return s, err
	}
	conditioner, _ := stage.Find[*stage.Conditioner](stages)
	s.Set, s.conditioning = rows, conditioner.Conditioning
	return s, s.findTangents(env, v.recentred)
}

// findTangents moves recentred matrices on to the mean of all, where they are in the channels again.
func (s *sight) findTangents(env job.Env, recentred bool) error {
	mean, err := riemann.Mean(env, s.Matrices)
	if err != nil {
		return err
	}
	if recentred {
		s.SharedSessions = s.SharedSessions || sessionsAreSites(s.task.Design(s.Set, nil))
		if s.Set, err = (stage.List{&stage.Recentring{Centre: riemann.Square(mean)}}).Meeting(env, s.Set); err != nil {
			return err
		}
	}
	logMean, errLog := riemann.Log.Of(env, mean)
	colour, errColour := riemann.Sqrt.Of(env, mean)
	whitening, errWhitening := riemann.InvSqrt.Of(env, mean)
	if err := cmp.Or(errLog, errColour, errWhitening); err != nil {
		return err
	}
	s.colour, s.whitening = colour, whitening
	s.vectors, err = riemann.Tangents(env, manifold.NewGeometry(manifold.AIM), s.Matrices, riemann.Square(logMean))
	return err
}

// channelNames are those of the kept channels, or else their indices.
func (s sight) channelNames() []string {
	if s.raw.Channels == nil {
		return lists.Map(s.conditioning.Kept, strconv.Itoa)
	}
	return lists.Pick(s.raw.Channels, s.conditioning.Kept)
}

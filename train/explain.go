package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// An Explanation shows up to a thousand of an evaluation's covariances, and how their classes or targets differ. It works in AIM's
// tangent space at their mean, whatever the model's metric and embedding, and without the confounds that the model removes.
type Explanation struct {
	// Points are the matrices on the first two principal axes, which hold the given shares of the variance.
	Points [][2]float64
	Shares [2]float64
	// Recentred holds if each group has been moved to one mean, as it was for the model.
	Recentred bool
	// Class is each point's true class, for a classifier. Truth and Predicted are its targets, for a regressor.
	Class            []int
	Truth, Predicted [][]float64

	// ROC has true against false positive rates, and Reliability how often a class is right against its predicted probability.
	ROC         []Curve
	Reliability Curve

	Channels []string // nil if they have no names
	Kept     []int    // the channels that patterns cover
	Patterns []Pattern

	// Withheld says why there is nothing of what follows. It is empty where the score is above chance.
	Withheld string
	// Sources are those of the first 40 classes or targets. A connectome has Connections too.
	Sources     []Sources
	Connections []Connections
	// Waveforms are for the evoked embedding, and Spectra for the Bands that an embedding found.
	// They are over seconds and hertz if the set has a Windowing, and otherwise over samples and cycles to a sample.
	Waveforms []Waveform
	Spectra   []Curve
	Bands     [][2]float64
}

// A Pattern is whichever of a class's Sources differs more. Prefer those: a Pattern is there even for noise.
type Pattern struct {
	Name string
	// Gains are the source's amplitude in each channel, relative to that channel's own, with the largest at 1.
	Gains []float64
	// Stronger is false if the source is weaker in this class.
	Stronger bool
}

// Explain computes the evaluation's Explanation. One that was read from JSON has no matrices, and cannot.
func (e *Evaluation) Explain(ctx context.Context, be compute.Backend) (_ *Explanation, err error) {
	defer guard.Catch(&err)
	v := e.view
	if v == nil || v.answeredAmong(v.shown) == nil {
		return nil, errors.New("this evaluation does not hold its matrices, so it cannot be explained")
	}
	env, _, err := Options{}.start(ctx, be)
	if err != nil {
		return nil, err
	}
	s, err := v.sight(env.Roughly())
	if err != nil {
		return nil, err
	}
	x := &Explanation{Recentred: v.recentred, Withheld: v.whyNoPatterns(e), Kept: s.conditioning.Kept}
	x.Channels = lists.Pick(s.raw.Channels, x.Kept)
	x.Points, x.Shares = principalPlane(s.vectors)
	if v.task.Regression {
		x.Truth, x.Predicted = s.Targets, lists.Pick(v.outputs, s.rows)
	} else if x.Class = v.task.Classes(s.Set); v.withOutputs() != nil {
		x.ROC, x.Reliability = v.rocCurves(v.withOutputs()), v.reliability(v.withOutputs())
	}
	x.findSources(v, s)
	switch {
	case x.Withheld != "":
	case v.embedding == stage.WithEvoked:
		x.Waveforms = s.waveforms()
	case v.bands != nil:
		x.Spectra = s.spectra(v.bands)
		x.Bands = lists.Map(v.bands, func(band [2]float64) [2]float64 { return [2]float64{band[0] * s.rate(), band[1] * s.rate()} })
	}
	return x, nil
}

func (x *Explanation) findSources(v *view, s sight) {
	const most = 40
	parts, units := v.partsAndUnits(s)
	isPair := !v.task.Regression && len(v.task.Outputs) == 2 // whose second class is the first turned round
	for output, name := range v.task.Outputs {
		c, pattern := s.contrastOf(output), Pattern{Name: name, Gains: make([]float64, s.Size)}
		whole := s.extremesOf(c, lists.Range(0, s.Len()))
		if whole != nil {
			end := floats.MaxIdx(lists.Map(whole.values[:], math.Abs))
			pattern.Gains, pattern.Stronger = s.relativeGains(whole.vectors[end]), whole.values[end] > 0
		}
		x.Patterns = append(x.Patterns, pattern)
		if whole == nil || x.Withheld != "" || output >= most {
			continue
		}
		sources := Sources{Name: name, Channels: s.channelNames()}
		if isPair && x.Sources != nil {
			sources.Strongest, sources.Weakest = x.Sources[0].Weakest.inverted(), x.Sources[0].Strongest.inverted()
		} else {
			both := s.sourcesOf(c, whole, parts, units)
			sources.Strongest, sources.Weakest = both[0], both[1]
		}
		if x.Sources = append(x.Sources, sources); s.isConnectome() && (!isPair || output == 1) {
			x.Connections = append(x.Connections, Connections{name, s.connectionsOf(c)})
		}
	}
}

func (s Source) inverted() Source {
	s.PowerRatio = 1 / s.PowerRatio
	return s
}

// principalPlane finds two principal axes by power iteration, taking each out of a copy of the rows.
func principalPlane(rows [][]float64) (points [][2]float64, shares [2]float64) {
	const iterations, tiny = 40, 1e-300
	points = make([][2]float64, len(rows))
	scores, total := make([]float64, len(rows)), tiny
	random := rand.New(rand.NewPCG(0, 0))
	rows = lists.Map(rows, slices.Clone)
	for _, row := range rows {
		total += floats.Dot(row, row)
	}
	for k := range 2 {
		for i := range scores {
			scores[i] = random.NormFloat64()
		}
		var axis []float64
		for range iterations {
			axis = matrix.Combine(rows, scores)
			floats.Scale(1/(floats.Norm(axis, 2)+tiny), axis)
			for i, row := range rows {
				scores[i] = floats.Dot(row, axis)
			}
		}
		for i, row := range rows {
			points[i][k] = scores[i]
			floats.AddScaled(row, -scores[i], axis)
		}
		shares[k] = floats.Dot(scores, scores) / total
	}
	return points, shares
}

package train

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// An Explanation shows up to a thousand of an evaluation's matrices, and what the predictions respond to.
// It works in AIM's tangent space at their mean, whatever the model's metric.
type Explanation struct {
	// Points are the matrices on the first two principal axes, which hold the given shares of the variance.
	Points [][2]float64
	Shares [2]float64
	// Class is each point's true class, for a classifier. Truth and Predicted are its targets, for a regressor.
	Class            []int
	Truth, Predicted [][]float64

	Channels []string // nil if they have no names
	Kept     []int    // the channels that patterns cover
	Patterns []Pattern
}

// A Pattern is the source whose power varies most with one class's probability, or one target's prediction.
// Unlike weights, which also cancel noise, patterns can be read as where a source lies (Haufe et al., 2014).
type Pattern struct {
	Name string
	// Gains are the source's amplitude in each channel, relative to that channel's own, with the largest at 1.
	Gains []float64
	// Stronger is false if the source is weaker in this class.
	Stronger bool
}

// Explain computes the evaluation's Explanation.
func (e *Evaluation) Explain(ctx context.Context, be compute.Backend) (_ *Explanation, err error) {
	defer guard.Catch(&err)
	const mostPoints, mostBytes = 1000, 128 << 20
	rows := sample(e.Count, min(mostPoints, max(20, mostBytes/(8*e.truth.Size*e.truth.Size))), 0)
	x, err := e.truth.subset(rows).loaded()
	if err != nil {
		return nil, err
	}
	engine, err := newEngine(be, Options{})
	if err != nil {
		return nil, err
	}
	defer engine.close()
	conditioning, err := engine.conditioningOf(ctx, x)
	if err != nil {
		return nil, err
	}
	engine.capacity = math.MaxInt32 // nothing is fitted, so the features need no factor
	v, err := engine.newView(ctx, x, conditioning, lists.Range(0, x.Len()), nil)
	if err != nil {
		return nil, err
	}
	d, err := engine.heldDesign(ctx, v, manifold.NewGeometry(manifold.AIM))
	if err != nil {
		return nil, err
	}
	outputs := lists.Pick(e.outputs, rows)
	result := &Explanation{Class: x.class, Channels: lists.Pick(x.Channels, conditioning.Kept), Kept: conditioning.Kept}
	if x.class == nil {
		result.Truth, result.Predicted = x.values, outputs
	}
	result.Points, result.Shares = principalPlane(d.features)
	for k := range outputs[0] {
		pattern, err := engine.pattern(d, responses(outputs, k, x.class != nil))
		if pattern.Name = x.outputs[k]; err != nil {
			return nil, err
		}
		result.Patterns = append(result.Patterns, pattern)
	}
	return result, nil
}

// responses are one output's values, as probabilities if they are logits, less their mean.
func responses(outputs [][]float64, k int, logits bool) []float64 {
	values := column(outputs, k)
	for i := range values {
		if logits {
			values[i] = math.Exp(values[i] - floats.LogSumExp(outputs[i]))
		}
	}
	floats.AddConst(-stat.Mean(values, nil), values)
	return values
}

// pattern is G^½ u, where u is the leading eigenvector of the covariance of the tangent matrices with the responses.
func (e *engine) pattern(d *design, responses []float64) (Pattern, error) {
	both, err := e.compute("pattern", func(in []*graph.Node) *graph.Node {
		return graph.Stack([]*graph.Node{manifold.Unvech(in[0]), manifold.Sqrtm(in[1])}, 0)
	}, device.Of(combined(d.features, responses), ops.Triangle(d.n)), device.Of(d.mean, d.n, d.n))
	if err != nil {
		return Pattern{}, err
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(d.n, both.Row(0)), true) {
		return Pattern{}, errNotFinite
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values, leading := eigen.Values(nil), d.n-1
	if -values[0] > values[leading] {
		leading = 0
	}
	gains := combined(device.Of(both.Row(1), d.n, d.n).Rows(), mat.Col(nil, leading, &vectors))
	largest := floats.Max(gains)
	if -floats.Min(gains) > largest {
		largest = floats.Min(gains)
	}
	floats.Scale(1/largest, gains)
	return Pattern{Gains: gains, Stronger: values[leading] > 0}, nil
}

// principalPlane finds two principal axes by power iteration, which takes them out of the rows.
func principalPlane(rows [][]float64) (points [][2]float64, shares [2]float64) {
	const iterations, tiny = 40, 1e-300
	points, scores, total := make([][2]float64, len(rows)), make([]float64, len(rows)), tiny
	random := rand.New(rand.NewPCG(0, 0))
	rows = padded(rows, len(rows), len(rows[0])).Rows()
	for _, row := range rows {
		total += floats.Dot(row, row)
	}
	for k := range 2 {
		for i := range scores {
			scores[i] = random.NormFloat64()
		}
		var axis []float64
		for range iterations {
			axis = combined(rows, scores)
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

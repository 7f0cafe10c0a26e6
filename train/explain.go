package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/stage"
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

// Explain computes the evaluation's Explanation. One that was read from JSON has no matrices, and cannot.
func (e *Evaluation) Explain(ctx context.Context, be compute.Backend) (_ *Explanation, err error) {
	defer guard.Catch(&err)
	if len(e.outputs) == 0 {
		return nil, errors.New("this evaluation does not hold its matrices, so it cannot be explained")
	}
	env, _, err := Options{}.start(ctx, be)
	if err != nil {
		return nil, err
	}
	loaded, err := e.shown.Load()
	if err != nil {
		return nil, err
	}
	stages, rows, err := stage.Recipe{stage.FitCovariance, stage.FitConditioning}.Fit(env, loaded)
	if err != nil {
		return nil, err
	}
	vectors, colour, err := tangentsAtMean(env, rows.Matrices)
	if err != nil {
		return nil, err
	}
	conditioner, _ := stage.Find[*stage.Conditioner](stages)
	result := &Explanation{Channels: lists.Pick(loaded.Channels, conditioner.Kept), Kept: conditioner.Kept}
	if e.shown.task.Regression {
		result.Truth, result.Predicted = rows.Targets, e.outputs
	} else {
		result.Class = e.shown.task.Classes(rows)
	}
	result.Points, result.Shares = principalPlane(vectors)
	for k, responses := range e.responses() {
		pattern, err := patternOf(matrix.Combine(vectors, responses), colour)
		if err != nil {
			return nil, err
		}
		pattern.Name = e.shown.task.Outputs[k]
		result.Patterns = append(result.Patterns, pattern)
	}
	return result, nil
}

// tangentsAtMean returns AIM's tangent vectors at the mean G, and G^½.
func tangentsAtMean(env job.Env, matrices [][]float64) (vectors [][]float64, colour []float64, err error) {
	mean, err := riemann.Mean(env, matrices)
	if err != nil {
		return nil, nil, err
	}
	logMean, err := riemann.Log.Of(env, mean)
	if err != nil {
		return nil, nil, err
	}
	if vectors, err = riemann.Tangents(env, manifold.NewGeometry(manifold.AIM), matrices, riemann.Square(logMean)); err != nil {
		return nil, nil, err
	}
	colour, err = riemann.Sqrt.Of(env, mean)
	return vectors, colour, err
}

// responses has each output's values over the shown rows, as probabilities if they are logits, less their mean.
func (e *Evaluation) responses() [][]float64 {
	outputs := e.outputs
	if !e.shown.task.Regression {
		outputs = lists.Map(outputs, func(logits []float64) []float64 {
			total := floats.LogSumExp(logits)
			return lists.Map(logits, func(logit float64) float64 { return math.Exp(logit - total) })
		})
	}
	return lists.Map(lists.Range(0, len(outputs[0])), func(k int) []float64 {
		values := lists.Column(outputs, k)
		floats.AddConst(-stat.Mean(values, nil), values)
		return values
	})
}

// patternOf is G^½ u, where u is the leading eigenvector of the covariance of the tangent matrices with a response.
// That comes as a tangent vector.
func patternOf(covariance, colour []float64) (Pattern, error) {
	values, vectors, err := matrix.Decompose(matrix.Unvech(covariance))
	if err != nil {
		return Pattern{}, err
	}
	leading := largestInSize(values)
	gains := matrix.Combine(riemann.Square(colour).Rows(), mat.Col(nil, leading, vectors))
	floats.Scale(1/gains[largestInSize(gains)], gains)
	return Pattern{Gains: gains, Stronger: values[leading] > 0}, nil
}

func largestInSize(values []float64) int { return floats.MaxIdx(lists.Map(values, math.Abs)) }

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

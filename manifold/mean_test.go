package manifold_test

import (
	"math"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func frechetMean(t *testing.T, x device.Array) manifold.Mean {
	mean, err := manifold.FrechetMean(t.Context(), Backend(t), tensors.FromFlatDataAndDimensions(x.Data, x.Dims...))
	require.NoError(t, err)
	assert.True(t, mean.Converged, "residual %g after %d steps", mean.Residual, mean.Steps)
	return mean
}

func TestMeanAndTangentSpaceReferenceValues(t *testing.T) {
	BothSolvers(t, func(t *testing.T) {
		for _, c := range Golden(t, "blocks.json") {
			if c["block"] != "frechet_mean" && c["block"] != "tangent_space" {
				continue
			}
			mean := frechetMean(t, c.Array("X"))
			Close(t, c.Array("mean").Data, mean.Matrix, 1e-10, c["name"])
			if c["block"] == "tangent_space" {
				aim := manifold.NewGeometry(manifold.AIM)
				y := Run(t, dtypes.Float64, func(in nodes) nodes {
					return nodes{aim.Vech(aim.Log(in[1], manifold.Logm(in[0]))), aim.Vech(aim.Log(in[2], manifold.Logm(in[0])))}
				}, device.Of(mean.Matrix, 4, 4), c.Array("X"), c.Array("X_new"))
				Close(t, c.Array("features").Data, y[0].Data, 1e-10)
				Close(t, c.Array("features_new").Data, y[1].Data, 1e-10)
			}
		}
	})
}

func TestMeanOfKnownAndDispersedMatrices(t *testing.T) {
	Close(t, []float64{math.E, 0, 0, 1}, frechetMean(t, device.Of([]float64{math.E * math.E, 0, 0, 1, 1, 0, 0, 1}, 2, 2, 2)).Matrix, 1e-12)
	dispersed := frechetMean(t, Seed(5).SPD(30, 15, 6))
	assert.Less(t, dispersed.Residual, 1e-10)
	assert.Greater(t, dispersed.Steps, 3)
}

func TestMeanRefusesAnIndefiniteMatrix(t *testing.T) {
	_, err := manifold.FrechetMean(t.Context(), Backend(t), tensors.FromValue([][][]float64{{{9, 0}, {0, 9}}, {{1, 2}, {2, 1}}}))
	assert.ErrorContains(t, err, "not positive definite")
}

func TestDistance(t *testing.T) {
	BothSolvers(t, func(t *testing.T) {
		for _, dims := range [][]int{{3, 3}, {2, 3, 3}} {
			distance := Differentiate(t, dtypes.Float64, func(scope *model.Scope, x *graph.Node) *graph.Node {
				shape := x.Shape().Clone()
				shape.Dimensions = dims
				return manifold.Distance(x, scope.VariableWithShape("b", shape).NodeValue(x))
			})
			x, ones := Seed(6).SPD(2, 3, 2), device.Of([]float64{1, 1}, 2)
			b := device.Of(x.Data[:len(device.Zeros(dims...).Data)], dims...)
			y, gradients := distance(Arrays{X: x, "/b": b}, ones)
			assert.Zero(t, y.Data[0])
			assert.Equal(t, make([]float64, 9), gradients[X].Row(0))

			b = device.Of(Seed(7).SPD(2, 3, 1).Data[:len(b.Data)], dims...)
			CheckGradients(t, distance, Arrays{X: x, "/b": b}, 2)
			for i := range x.Data {
				x.Data[i] = math.E * b.Data[i%len(b.Data)]
			}
			y, _ = distance(Arrays{X: x, "/b": b}, ones)
			Close(t, []float64{math.Sqrt(3), math.Sqrt(3)}, y.Data, 1e-12)
		}
	})
}

package riemann

import (
	"math"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

type nodes = []*graph.Node

func envOf(t *testing.T) device.Env {
	return device.Env{Context: t.Context(), Target: device.Target{Backend: testkit.Backend(t), DType: dtypes.Float64, Devices: 1}}
}

func convergedMean(t *testing.T, x device.Array) []float64 {
	mean, residual, err := frechetMean(envOf(t), x.Rows(), 1e-11)
	require.NoError(t, err)
	assert.LessOrEqual(t, residual, 1e-11)
	return mean
}

func TestMeanAndTangentSpaceReferenceValues(t *testing.T) {
	testkit.BothSolvers(t, func(t *testing.T) {
		for _, c := range testkit.Golden(t, "blocks.json") {
			if c["block"] != "frechet_mean" && c["block"] != "tangent_space" {
				continue
			}
			mean := convergedMean(t, c.Array("X"))
			testkit.Close(t, c.Array("mean").Data, mean, 1e-10, c["name"])
			if c["block"] == "tangent_space" {
				aim := manifold.NewGeometry(manifold.AIM)
				y := testkit.Run(t, dtypes.Float64, func(in nodes) nodes {
					return nodes{aim.Vech(aim.Log(in[1], manifold.Logm(in[0]))), aim.Vech(aim.Log(in[2], manifold.Logm(in[0])))}
				}, device.Of(mean, 4, 4), c.Array("X"), c.Array("X_new"))
				testkit.Close(t, c.Array("features").Data, y[0].Data, 1e-10)
				testkit.Close(t, c.Array("features_new").Data, y[1].Data, 1e-10)
			}
		}
	})
}

func TestMeanOfKnownAndDispersedMatrices(t *testing.T) {
	testkit.Close(t, []float64{math.E, 0, 0, 1}, convergedMean(t, device.Of([]float64{math.E * math.E, 0, 0, 1, 1, 0, 0, 1}, 2, 2, 2)), 1e-12)
	convergedMean(t, testkit.Seed(5).SPD(30, 15, 6))
	convergedMean(t, testkit.Seed(5).SPD(3, 100, 1)) // too large for the host to move
}

func TestMeanRefusesAnIndefiniteMatrix(t *testing.T) {
	_, err := Mean(envOf(t), [][]float64{{9, 0, 0, 9}, {1, 2, 2, 1}})
	assert.ErrorContains(t, err, "not positive definite")
}

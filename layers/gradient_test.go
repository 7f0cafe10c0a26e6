package layers_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

var allMetrics = []manifold.Metric{manifold.LEM, manifold.AIM, manifold.PEM, manifold.LCM, manifold.BWM}

// awkward are a usual matrix, the identity, and one with a repeated eigenvalue.
func awkward() device.Array {
	random := Seed(1)
	return device.Stack([][]float64{random.SPD(1, 3, 1).Data, device.Identity(3).Data, random.WithSpectrum(2, 2, 0.5)}, 3, 3)
}

// checkAtEveryReference checks the gradients at P = I and elsewhere.
func checkAtEveryReference(t *testing.T, layer Layer, at Arrays, referenceDims []int, outputDims ...int) {
	f := Differentiate(t, dtypes.Float64, layer)
	for _, spread := range []float64{0, 0.3} {
		at[X], at["/reference"] = awkward(), Seed(2).Normal(spread, referenceDims...)
		CheckGradients(t, f, at, outputDims...)
	}
}

func TestGradientsAgreeWithCentralDifferences(t *testing.T) {
	random := Seed(3)
	for _, metric := range allMetrics {
		t.Run(string(metric), func(t *testing.T) {
			checkAtEveryReference(t, func(s scope, x node) node { return layers.NewSPDRMLR(s, x, 2).Metric(metric).Theta(0.3).Done() },
				Arrays{"/weights": random.Normal(1, 2, 6), "/biases": random.Normal(1, 2)}, []int{3, 3}, 3, 2)
			checkAtEveryReference(t, func(s scope, x node) node { return layers.NewPerClassRMLR(s, x, 2).Metric(metric).Theta(0.3).Done() },
				Arrays{"/directions": random.Normal(1, 2, 3, 3)}, []int{2, 3, 3}, 3, 2)
		})
	}
	checkAtEveryReference(t, func(s scope, x node) node {
		return layers.NewSPDLinear(s, x, 2).Metric(manifold.AIM).AlphaBeta(1.5, 0.2).InputPower(0.5).Done()
	}, Arrays{"/weights": random.Normal(0.3, 3, 6), "/biases": random.Normal(0.3, 3)}, []int{3, 3}, 3, 2, 2)
}

func TestBlockGradientsAgreeWithCentralDifferences(t *testing.T) {
	random := Seed(4)
	check := func(layer Layer, at Arrays, outputDims ...int) {
		CheckGradients(t, Differentiate(t, dtypes.Float64, layer), at, outputDims...)
	}
	check(Stateless(layers.Covariance), Arrays{X: random.Normal(1, 2, 3, 9)}, 2, 3, 3)
	check(Stateless(layers.LogEig), Arrays{X: awkward()}, 3, 6)
	check(func(_ scope, x node) node { return layers.ReEig(x, 0.8) }, Arrays{X: awkward()}, 3, 3, 3)
	check(func(s scope, x node) node { return layers.BiMap(s, x, 2) }, Arrays{X: awkward(), "/rotation": random.Normal(1, 3, 3)}, 3, 2, 2)
	check(func(s scope, x node) node { return layers.NewBatchNorm(s, x).Done() }, Arrays{
		X: awkward(), "/bias": random.Normal(0.3, 3, 3), "/log_scale": random.Normal(0.3), "/running_mean": device.Of(random.SPD(1, 3, 1).Data, 3, 3), "/running_variance": device.Of([]float64{2}),
	}, 3, 3, 3)
}

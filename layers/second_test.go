package layers_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// penalised is a number made of a layer's gradients, at its input and at each variable, as a gradient penalty is.
func penalised(layer Layer) Layer {
	return func(s scope, x node) node {
		y, nodes := layer(s, x), []node{x}
		for v := range s.IterVariables() {
			if v.Trainable {
				nodes = append(nodes, v.NodeValue(x))
			}
		}
		penalty := graph.ScalarZero(x.Graph(), x.DType())
		for _, gradient := range graph.Gradient(graph.ReduceAllSum(graph.Sin(y)), nodes...) {
			penalty = graph.Add(penalty, graph.ReduceAllSum(graph.Sin(graph.AddScalar(gradient, 0.3))))
		}
		return penalty
	}
}

// Gaps between eigenvalues of every width: a second derivative changes its formula as they narrow.
func closeEigenvalues() device.Array {
	random, matrices := Seed(5), awkward().Rows()
	for _, gap := range []float64{1e-13, 1e-9, 1e-6, 1e-5, 1e-4, 1e-2} {
		matrices = append(matrices, random.WithSpectrum(1, 1+gap, 1+3*gap), random.WithSpectrum(2, 2+gap, 0.5))
	}
	return device.Stack(matrices, len(matrices), 3)
}

func TestSecondDerivativesOfTheMatrixFunctions(t *testing.T) {
	functions := map[string]func(node) node{
		"Logm": manifold.Logm, "Expm": manifold.Expm, "InvSqrtm": manifold.InvSqrtm, "Cholesky": manifold.Cholesky, "LogEig": layers.LogEig,
		"Powm":  func(x node) node { return manifold.Powm(x, 1.7) },
		"ReEig": func(x node) node { return layers.RelativeReEig(layers.TraceNorm(layers.Shrink(x, 0.1)), 0.7) },
		"Distance": func(x node) node {
			return manifold.NewGeometry(manifold.AIM).Distance(x, graph.MulScalar(graph.ReduceSum(x, 0), 0.3))
		},
		"one alone": func(x node) node { return manifold.Logm(graph.ReduceMean(x, 0)) },
	}
	check := func(t *testing.T, name string) {
		t.Run(name, func(t *testing.T) {
			CheckGradients(t, Differentiate(t, dtypes.Float64, penalised(Stateless(functions[name]))), Arrays{X: closeEigenvalues()})
		})
	}
	for name := range functions {
		check(t, name)
	}
	BothSolvers(t, func(t *testing.T) { check(t, "Logm") })
}

func TestSecondDerivativesOfTheLayers(t *testing.T) {
	t.Parallel()
	random := Seed(3)
	for _, metric := range allMetrics {
		t.Run(string(metric), func(t *testing.T) {
			checkAtEveryReference(t, penalised(func(s scope, x node) node { return layers.NewSPDRMLR(s, x, 2).Metric(metric).Theta(0.05).Done() }),
				Arrays{"/weights": random.Normal(1, 2, 6), "/biases": random.Normal(1, 2)}, []int{3, 3})
		})
	}
	checkAtEveryReference(t, penalised(func(s scope, x node) node { return layers.NewPerClassRMLR(s, x, 2).Metric(manifold.BWM).Done() }),
		Arrays{"/directions": random.Normal(1, 2, 3, 3)}, []int{2, 3, 3})
	checkAtEveryReference(t, penalised(func(s scope, x node) node { return layers.NewSPDLinear(s, layers.BiMap(s, x, 2), 2).Channels(3).Done() }),
		Arrays{"/weights": random.Normal(0.3, 3, 9), "/biases": random.Normal(0.3, 3), "/rotation": random.Normal(1, 3, 3)}, []int{3, 2, 2})
}

func TestAThirdDerivativePanicsWithTheReason(t *testing.T) {
	_, err := graph.CallOnce(Backend(t), func(x node) node {
		y := manifold.Logm(x)
		for range 3 {
			y = graph.Gradient(graph.ReduceAllSum(graph.Square(y)), x)[0]
		}
		return y
	}, tensorOf(awkward()))
	assert.ErrorContains(t, err, "no third")
}

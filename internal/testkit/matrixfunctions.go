package testkit

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// MatrixFunction returns the function that a case of matrix_functions.json is about.
func MatrixFunction(c Case) Layer {
	theta := c.Number("theta")
	return Stateless(map[string]func(*graph.Node) *graph.Node{
		"log": manifold.Logm, "exp": manifold.Expm, "sqrt": manifold.Sqrtm, "invsqrt": manifold.InvSqrtm,
		"power": func(x *graph.Node) *graph.Node { return manifold.Powm(x, theta) },
		"boxcox": func(x *graph.Node) *graph.Node {
			geometry := manifold.Geometry{Metric: manifold.PEM, Theta: theta, Alpha: 1}
			return geometry.Log(x, graph.ConstAs(x, device.Zeros(4, 4).Rows()))
		},
	}[c.Text("function")])
}

// CheckMatrixFunction checks a case of matrix_functions.json on a batch of copies.
func CheckMatrixFunction(t *testing.T, f Differentiable, c Case, copies int) {
	t.Helper()
	repeated := func(key string) device.Array {
		return device.Of(slices.Repeat(c.Array(key).Data, copies), copies, 4, 4)
	}
	y, gradients := f(Arrays{X: repeated("X")}, repeated("G"))
	Close(t, repeated("F").Data, y.Data, c.Number("tolerance"), c["name"], copies)
	Close(t, repeated("dX").Data, Symmetrised(gradients[X]).Data, c.Number("tolerance_dX"), c["name"], copies, "dX")
}

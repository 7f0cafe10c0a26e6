package manifold_test

import (
	"fmt"
	"log"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Halfway from I to 4I lies 2I, under the affine-invariant metric.
func ExampleGeometry_Geodesic() {
	be, err := backend.Open(backend.Default)
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	aim := manifold.NewGeometry(manifold.AIM)
	results, err := graph.CallOnceN(be, func(a, b *graph.Node) (middle, distance *graph.Node) {
		return aim.Geodesic(a, b, graph.ConstAs(a, 0.5)), aim.Distance(a, b)
	}, [][]float64{{1, 0}, {0, 1}}, [][]float64{{4, 0}, {0, 4}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f at a distance of %.2f\n", results[0].Value(), results[1].Value())
	// Output: [[2.00 0.00] [0.00 2.00]] at a distance of 1.96
}

// A smooth stand-in for ReEig, from the softplus and its derivative.
func ExampleFunm() {
	be, err := backend.Open(backend.Default)
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	y, err := graph.CallOnce(be, func(x *graph.Node) *graph.Node {
		return manifold.Funm(x, func(v *graph.Node) *graph.Node { return graph.Log1p(graph.Exp(v)) }, graph.Sigmoid)
	}, [][]float64{{0, 3}, {3, 0}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", y.Value())
	// Output: [[1.55 1.50] [1.50 1.55]]
}

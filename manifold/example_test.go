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

// A metric is read by our name or pyRiemann's, and a Geometry adds its parameters.
func ExampleParseMetric() {
	metric, err := manifold.ParseMetric("wasserstein")
	if err != nil {
		log.Fatal(err)
	}
	geometry := manifold.NewGeometry(metric)
	fmt.Println(geometry.String(), geometry.Check(3))
	geometry.Theta = 0
	fmt.Println(geometry.Check(3))
	// Output:
	// BWM(θ=0.5) <nil>
	// BWM needs a theta other than 0; 0.5 is plain BWM
}

func ExampleCholesky() {
	be, err := backend.Open("go")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	factor, err := graph.CallOnce(be, manifold.Cholesky, [][]float64{{4, 2}, {2, 10}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", factor.Value())
	// Output: [[2 0] [1 3]]
}

// Dual turns weights on tangent vectors into weights on tangent matrices, which give the same score.
func ExampleGeometry_Dual() {
	be, err := backend.Open("go")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	lem := manifold.NewGeometry(manifold.LEM)
	scores, err := graph.CallOnceN(be, func(w, v *graph.Node) (onVector, onMatrix *graph.Node) {
		return graph.ReduceAllSum(graph.Mul(w, lem.Vech(v))), graph.ReduceAllSum(graph.Mul(lem.Dual(w), v))
	}, []float64{1, 2, 3}, [][]float64{{1, 1}, {1, 2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", scores[0].Value(), scores[1].Value())
	// Output: 9.83 9.83
}

// Two hyperplanes pass through the identity, whose logarithm is 0. Each is normal to the power of one channel.
func ExampleGeometry_HyperplaneLogits() {
	be, err := backend.Open("go")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	logits, err := graph.CallOnce(be, func(x, directions *graph.Node) *graph.Node {
		return manifold.NewGeometry(manifold.LEM).HyperplaneLogits(x, graph.ZerosLike(directions), directions)
	}, [][]float64{{2, 0}, {0, 0.5}}, [][][]float64{{{1, 0}, {0, 0}}, {{0, 0}, {0, 1}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", logits.Value())
	// Output: [0.69 -0.69]
}

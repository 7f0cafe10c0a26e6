package manifold

// Every metric here is a plain one, seen through a change of coordinates. LEM, for one, is the Euclidean metric of the logarithms.

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
)

// A chart is such a change of coordinates.
type chart struct {
	to, from func(x *Node) *Node
	// push takes a tangent vector at P to the chart's coordinates, and pull takes one back. Both have P's shape.
	push, pull func(p, v *Node) *Node
	// unit is the length that the metric gives to a step of 1 in the chart's space.
	unit float64
}

var sameCoordinates = chart{
	to: ops.Sym, from: ops.Sym, unit: 1,
	push: func(_, v *Node) *Node { return ops.Sym(v) }, pull: func(_, v *Node) *Node { return ops.Sym(v) },
}

// spectralChart is that of a function of eigenvalues, given its inverse.
func spectralChart(f, inverse solver.Spectral) chart {
	to := func(x *Node) *Node { return solver.Apply(f, x, solver.Frame{}) }
	return chart{
		to: to, from: func(y *Node) *Node { return solver.Apply(inverse, y, solver.Frame{}) }, unit: 1,
		push: func(p, v *Node) *Node { return solver.Derivative(f, p, v) },
		pull: func(p, v *Node) *Node { return solver.Derivative(inverse, to(p), v) },
	}
}

// A space has the formulas of a plain metric. All their arguments have one shape.
type space struct {
	log, exp func(p, other *Node) *Node
	// displacement is a matrix whose Frobenius norm is the distance.
	displacement func(a, b *Node) *Node
	// transport is nil where it has no closed form.
	transport func(p, q, v *Node) *Node
	// towardMean takes one step from g toward the weighted mean of x, which has one more axis. It is nil where the mean is a plain average.
	towardMean func(g, x, weights *Node) *Node
}

var euclidean = space{
	log:          func(p, x *Node) *Node { return Sub(x, p) },
	exp:          Add,
	displacement: Sub,
	transport:    func(_, _, v *Node) *Node { return v },
}

// flatExp inverts the log of a metric whose space is Euclidean.
func flatExp(chartOf func(theta float64) chart) func(v, logP *Node, theta float64) *Node {
	return func(v, logP *Node, theta float64) *Node {
		c := chartOf(theta)
		return c.from(Add(ops.Like(c.to(Expm(logP)), v), DivScalar(v, c.unit)))
	}
}

// averaged is Σ weight · X, for x (…, N, n, n) and weights (…, N).
func averaged(x, weights *Node) *Node { return ReduceSum(Mul(x, InsertAxes(weights, -1, -1)), -3) }

// forEach repeats the matrices g (…, n, n) for each of x (…, N, n, n).
func forEach(g, x *Node) *Node { return BroadcastToShape(ExpandAxes(g, g.Rank()-2), x.Shape()) }

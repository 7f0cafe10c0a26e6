package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// Distance is the affine-invariant distance ‖log(B^-½ A B^-½)‖ between matrices (…, n, n), of shape (…).
// Either may be one (n, n) matrix. From a matrix to itself it is 0, and so is its gradient.
func Distance(a, b *Node) *Node {
	if a.Rank() < b.Rank() {
		a, b = b, a
	}
	squared := ReduceSum(Square(whitenedLog(a, b)), -2, -1)
	difference := StopGradient(ReduceSum(Abs(Sub(a, ops.Like(b, a))), -2, -1))
	zero := ZerosLike(squared)
	same := LogicalOr(Equal(difference, zero), Equal(squared, zero))
	return Where(same, zero, Sqrt(Where(same, OnesLike(squared), squared)))
}

// rootFrame is P^-½ with its inverse.
func rootFrame(p *Node) solver.Frame {
	spectrum := solver.Decompose(p)
	return solver.Frame{Matrix: spectrum.Apply(power(-0.5)), Inverse: spectrum.Apply(power(0.5))}
}

// whitenedLog is log(P^-½ X P^-½), for one P or one to each X.
func whitenedLog(x, p *Node) *Node {
	if ops.CheckSquare("Distance", x) != ops.CheckSquare("Distance", p) || p.Rank() > 2 && !p.Shape().Equal(x.Shape()) {
		exceptions.Panicf("Distance: the shapes %v and %v must be equal, or one of them (n, n)", x.Shape().Dimensions, p.Shape().Dimensions)
	}
	frame := rootFrame(p)
	if p.Rank() == 2 {
		return solver.Apply(logarithm, x, frame)
	}
	return Logm(ops.Product(frame.Matrix, x, frame.Matrix))
}

// StepToward moves the one matrix G a fraction τ of the way toward matrices (…, n, n), along affine-invariant
// geodesics: G^½ exp(τ · mean log(G^-½ X G^-½)) G^½. Toward one matrix this is the geodesic itself, and
// toward many it is a step of the Fréchet mean's iteration.
func StepToward(g, x *Node, tau float64) *Node {
	if ops.CheckSquare("StepToward", g) != ops.CheckSquare("StepToward", x) || g.Rank() != 2 {
		exceptions.Panicf("StepToward: the shapes must be (n, n) and (…, n, n), got %v and %v", g.Shape().Dimensions, x.Shape().Dimensions)
	}
	frame := rootFrame(g)
	direction := ReduceMean(solver.Apply(logarithm, ops.Stacked(x), frame), 0)
	return ops.Congruence(Expm(MulScalar(direction, tau)), frame.Inverse)
}

package layers

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// Shrink moves matrices (…, n, n) a share ρ of the way toward a multiple of the identity: (1 − ρ) X + ρ tr(X)/n I.
// Any ρ above 0 makes a singular covariance positive definite, with a condition number of at most n/ρ. 0.01 is usual.
func Shrink(x *Node, share float64) *Node {
	ops.CheckSquare("Shrink", x)
	if !(share >= 0 && share <= 1) {
		exceptions.Panicf("Shrink: the share must be from 0 to 1, got %g", share)
	}
	return Add(MulScalar(x, 1-share), Mul(MulScalar(meanEigenvalue(x), share), ops.Eye(x)))
}

// TraceNorm divides each of the matrices (…, n, n) by its trace, so that nothing after it depends on their scale.
// A zero matrix gives NaN.
func TraceNorm(x *Node) *Node {
	ops.CheckSquare("TraceNorm", x)
	return Div(x, ops.Trace(x))
}

func meanEigenvalue(x *Node) *Node { return DivScalar(ops.Trace(x), x.Shape().Dim(-1)) }

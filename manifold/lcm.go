package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// LCM is the log-Cholesky metric: Log is ψ(X) − ψ(P), where ψ is the Cholesky factor with the logarithm of
// its diagonal.
const LCM Metric = "LCM"

func init() {
	metrics[LCM] = formulas{log: lcmLog, hyperplanes: lcmHyperplanes, packing: lowerTriangle, defaultTheta: 1}
}

func lcmLog(x, logP *Node, _ float64) *Node { return Sub(psi(x), ops.Like(psi(Expm(logP)), x)) }

// lcmHyperplanes is ⟨ψ(X^θ) − ψ(P^θ), ⌊A⌋ + ½ D(A)⟩/θ.
func lcmHyperplanes(x, logP, a *Node, theta float64) *Node {
	return DivScalar(flatLogits(psi(powerUnlessOne(x, theta)), psi(Expm(MulScalar(logP, theta))), ops.LowerHalf(a)), theta)
}

func psi(x *Node) *Node {
	factor := Cholesky(x)
	n, diagonal := x.Shape().Dim(-1), ops.Mask(x, Equal)
	logs, _ := ops.Pairs(Log(SliceAxis(Reshape(factor, ops.Dims(x, 2, n*n)...), -1, AxisRange().Stride(n+1))))
	// Left to itself, the gradient would take three passes over the batch.
	return ops.WithGradient(Where(diagonal, logs, factor), ops.Dependence{Input: factor, Gradient: func(g *Node) *Node { return Where(diagonal, Div(g, factor), g) }})
}

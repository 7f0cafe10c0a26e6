package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// LCM is the log-Cholesky metric: Log is ψ(X) − ψ(P), where ψ is the Cholesky factor with the logarithm of
// its diagonal.
const LCM Metric = "LCM"

func init() {
	metrics[LCM] = formulas{log: lcmLog, hyperplanes: lcmHyperplanes, packing: lowerTriangle, defaultTheta: 1}
}

func lcmLog(x, logP *Node, _ float64) *Node { return solver.Minus(psi(x), psi(Expm(logP))) }

// lcmHyperplanes is ⟨ψ(X^θ) − ψ(P^θ), ⌊A⌋ + ½ D(A)⟩/θ.
func lcmHyperplanes(x, logP, a *Node, theta float64) *Node {
	return DivScalar(flatLogits(psi(powerUnlessOne(x, theta)), psi(Expm(MulScalar(logP, theta))), ops.LowerHalf(a)), theta)
}

func psi(x *Node) *Node { return solver.LogCholesky(x) }

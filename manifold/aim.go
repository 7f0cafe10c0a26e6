package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// AIM is the affine-invariant metric: Log is log(P^-½ X P^-½).
const AIM Metric = "AIM"

func init() { metrics[AIM] = formulas{log: aimLog, hyperplanes: aimHyperplanes, defaultTheta: 1} }

func aimLog(x, logP *Node, _ float64) *Node {
	return solver.Apply(logarithm, x, powerFrame(logP, -0.5))
}

// aimHyperplanes is ⟨log(P^(−θ/2) X^θ P^(−θ/2)), A⟩/θ.
func aimHyperplanes(x, logP, a *Node, theta float64) *Node {
	x, frames := powerUnlessOne(x, theta), powerFrame(logP, -theta/2)
	return DivScalar(curvedLogits(a, func(k int) *Node { return solver.Apply(logarithm, x, frameAt(frames, k)) }), theta)
}

// powerFrame is P^t with its inverse, from one decomposition of log P.
func powerFrame(logP *Node, t float64) solver.Frame {
	spectrum := solver.Decompose(logP)
	return solver.Frame{Matrix: spectrum.Apply(exponential(t)), Inverse: spectrum.Apply(exponential(-t))}
}

func frameAt(frames solver.Frame, k int) solver.Frame {
	return solver.Frame{Matrix: ops.At(frames.Matrix, 0, k), Inverse: ops.At(frames.Inverse, 0, k)}
}

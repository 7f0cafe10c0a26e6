package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
)

// AIM is the affine-invariant metric: Log is log(P^-½ X P^-½).
const AIM Metric = "AIM"

func init() {
	metrics[AIM] = formulas{
		log: aimLog, exp: aimExp, hyperplanes: aimHyperplanes, defaultTheta: 1, chart: func(float64) chart { return sameCoordinates },
		space: space{log: affineLog, exp: affineExp, displacement: whitenedLog, transport: affineTransport, towardMean: affineTowardMean},
	}
}

func aimLog(x, logP *Node, _ float64) *Node {
	return solver.Apply(solver.Logarithm, x, powerFrame(logP, -0.5))
}

func aimExp(v, logP *Node, _ float64) *Node {
	return solver.Congruence(Expm(v), Expm(MulScalar(logP, 0.5)))
}

// whitenedLog is log(P^-½ X P^-½).
func whitenedLog(p, x *Node) *Node { return Logm(between(InvSqrtm(p), x)) }

// affineLog is P^½ log(P^-½ X P^-½) P^½.
func affineLog(p, x *Node) *Node {
	frame := rootFrame(p)
	return between(frame.Inverse, Logm(between(frame.Matrix, x)))
}

// affineExp is P^½ exp(P^-½ V P^-½) P^½.
func affineExp(p, v *Node) *Node {
	frame := rootFrame(p)
	return between(frame.Inverse, Expm(between(frame.Matrix, v)))
}

// affineTransport is E V Eᵀ, with E = (Q P⁻¹)^½.
func affineTransport(p, q, v *Node) *Node {
	frame := rootFrame(p)
	e := ops.Product(frame.Inverse, Sqrtm(between(frame.Matrix, q)), frame.Matrix)
	return ops.Product(e, v, ops.T(e))
}

// affineTowardMean follows the mean logarithm. A whole step diverges on dispersed matrices, so it takes 2/(1 + L) of one, as Bini and
// Iannazzo do. L bounds the curvature, which for one matrix is r coth r, with r half the range of its logarithm's eigenvalues.
// The fourth power of r is at most ‖V²‖²/2, for the logarithm V less its mean eigenvalue.
func affineTowardMean(g, x, weights *Node) *Node {
	frame := rootFrame(g)
	logs := Logm(between(forEach(frame.Matrix, x), x))
	v := Sub(logs, Mul(DivScalar(ops.Trace(logs), x.Shape().Dim(-1)), ops.Eye(logs)))
	curvature := PowScalar(OnePlus(DivScalar(ReduceAndKeep(Square(ops.Product(v, v)), ReduceSum, -2, -1), 2)), 0.25)
	return between(frame.Inverse, Expm(Div(MulScalar(averaged(logs, weights), 2), OnePlus(averaged(curvature, weights)))))
}

// between is S X S.
func between(s, x *Node) *Node { return ops.Product(s, x, s) }

// rootFrame is P^-½ with its inverse.
func rootFrame(p *Node) solver.Frame {
	spectrum := solver.Decompose(p)
	return solver.Frame{Matrix: spectrum.Apply(solver.Power(-0.5)), Inverse: spectrum.Apply(solver.Power(0.5))}
}

// aimHyperplanes is ⟨log(P^(−θ/2) X^θ P^(−θ/2)), A⟩/θ.
func aimHyperplanes(x, logP, a *Node, theta float64) *Node {
	x, frames := powerUnlessOne(x, theta), powerFrame(logP, -theta/2)
	return DivScalar(curvedLogits(a, func(k int) *Node { return solver.Apply(solver.Logarithm, x, frameAt(frames, k)) }), theta)
}

// powerFrame is P^t with its inverse, from one decomposition of log P.
func powerFrame(logP *Node, t float64) solver.Frame {
	spectrum := solver.Decompose(logP)
	return solver.Frame{Matrix: spectrum.Apply(solver.Exponential(t)), Inverse: spectrum.Apply(solver.Exponential(-t))}
}

func frameAt(frames solver.Frame, k int) solver.Frame {
	return solver.Frame{Matrix: ops.At(frames.Matrix, 0, k), Inverse: ops.At(frames.Inverse, 0, k)}
}

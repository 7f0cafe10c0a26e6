package manifold

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// BWM is the Bures–Wasserstein metric: Log is (R + Rᵀ − 2Q)/(2|θ|), with Q = P^(2θ) and R = (Q X^(2θ))^½.
// θ = ½ is plain BWM.
const BWM Metric = "BWM"

func init() { metrics[BWM] = formulas{log: bwmLog, hyperplanes: bwmHyperplanes, defaultTheta: 0.5} }

func bwmLog(x, logP *Node, theta float64) *Node {
	return DivScalar(halfDisplacement(powerUnlessOne(x, 2*theta), powerFrame(logP, theta)), math.Abs(theta))
}

// bwmHyperplanes is ⟨R + Rᵀ − 2Q, Y⟩/(4θ), where QY + YQ = L A Lᵀ and L is Q's Cholesky factor.
func bwmHyperplanes(x, logP, a *Node, theta float64) *Node {
	x, roots := powerUnlessOne(x, 2*theta), powerFrame(logP, theta)
	q := ops.Product(roots.Matrix, roots.Matrix)
	factor := Cholesky(q)
	y := solveLyapunov(q, ops.Product(factor, a, ops.T(factor)))
	return DivScalar(curvedLogits(y, func(k int) *Node { return halfDisplacement(x, frameAt(roots, k)) }), 2*theta)
}

// halfDisplacement is sym(R) − Q, with R = Q^½ (Q^½ S Q^½)^½ Q^-½ and root = Q^½.
func halfDisplacement(s *Node, root solver.Frame) *Node {
	middle := solver.Apply(power(0.5), s, root)
	r := solver.Times(ops.T(solver.Times(middle, root.Matrix)), root.Inverse)
	return Sub(ops.Sym(r), ops.Like(ops.Times(root.Matrix, root.Matrix), s))
}

// solveLyapunov returns Y with QY + YQ = M. In Q's eigenbasis, Y_ij = M_ij/(λi + λj).
func solveLyapunov(q, m *Node) *Node {
	spectrum := solver.Decompose(q)
	var solve func(m *Node) *Node
	solve = func(m *Node) (y *Node) {
		atQ := func(g *Node) *Node { return MulScalar(ops.Sym(ops.Product(solve(g), y)), -2) }
		y = ops.WithGradient(spectrum.Weigh(m, func(values *Node) *Node { return Reciprocal(Add(ops.Pairs(values))) }),
			ops.Dependence{Input: m, Gradient: solve}, ops.Dependence{Input: q, Gradient: atQ})
		return y
	}
	return solve(m)
}

package portable

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
)

// Cholesky implements solver.Solver, by taking one column's outer product off the matrix at a time.
func (Solver) Cholesky(x *Node) *Node {
	final := eachIndex(func(k, position *Node, s []*Node) []*Node {
		unit := ConvertDType(Equal(position, k), x.DType())
		column := Mul(rowAt(s[0], k), ConvertDType(GreaterOrEqual(position, k), x.DType()))
		column = Div(column, Sqrt(entryAt(column, k)))
		return []*Node{Sub(s[0], Mul(ops.T(column), column)), Add(s[1], Mul(ops.T(column), unit))}
	}, ops.Sym(x), ZerosLike(x))
	return StopGradient(Where(IsFinite(ReduceSum(final[1], 1, 2)), final[1], Scalar(x.Graph(), x.DType(), math.NaN())))
}

// CholeskyGradient implements solver.Solver: L⁻ᵀ sym(Φ(LᵀG)) L⁻¹.
func (Solver) CholeskyGradient(factor, gradient *Node) *Node {
	phi := ops.LowerHalf(ops.Product(ops.T(factor), gradient))
	return silenced(solveTransposed(factor, ops.T(solveTransposed(factor, ops.Sym(phi)))), gradient)
}

// solveTransposed returns L⁻ᵀ B by back substitution.
func solveTransposed(factor, b *Node) *Node {
	return eachIndex(func(step, position *Node, s []*Node) []*Node {
		k := Sub(Const(b.Graph(), int32(b.Shape().Dim(1)-1)), step)
		weights, unit := rowAt(s[2], k), ConvertDType(Equal(position, k), b.DType())
		solved := Div(rowAt(s[0], k), entryAt(weights, k))
		return []*Node{Sub(s[0], Mul(ops.T(weights), solved)), Add(s[1], Mul(ops.T(unit), solved)), s[2]}
	}, b, ZerosLike(b), factor)[1]
}

// eachIndex runs body for k from 0 to n − 1. position holds 0 to n − 1 in the shape (1, 1, n).
func eachIndex(body func(k, position *Node, state []*Node) []*Node, state ...*Node) []*Node {
	g, n := state[0].Graph(), state[0].Shape().Dim(1)
	return loop(func(s []*Node) *Node { return LessThan(s[0], Const(g, int32(n))) },
		func(s []*Node) []*Node {
			next := body(s[0], Iota(g, shapes.Make(dtypes.Int32, 1, 1, n), 2), s[1:])
			return append([]*Node{Add(s[0], Const(g, int32(1)))}, next...)
		}, append([]*Node{Const(g, int32(0))}, state...)...)[1:]
}

// rowAt returns row k of each matrix as (batch, 1, n).
func rowAt(x, k *Node) *Node {
	return GatherSlices(x, []int{1}, Reshape(k, 1), []int{1}, true)
}

func entryAt(row, k *Node) *Node { return rowAt(ops.T(row), k) }

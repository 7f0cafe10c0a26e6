package solver

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// A multiplier does the products of a tall matrix faster than its backend.
type multiplier interface {
	Times(a, w *Node) *Node
	TransposedTimes(a, b *Node) *Node
}

// Beyond this many entries W outgrows the cache, and XLA's blocked product is the better.
const largestFactor = 1 << 17

// Times is ops.Times, on the solver where that is faster: the last axis of x times the one matrix w.
func Times(x, w *Node) *Node {
	m, native := forMatrices(Reshape(x, -1, 1, 1)).(multiplier)
	if !native || w.Shape().Size() > largestFactor {
		return ops.Times(x, w)
	}
	tall := Reshape(x, -1, x.Shape().Dim(-1))
	y := ops.WithGradient(m.Times(tall, w),
		ops.Dependence{Input: tall, Gradient: func(g *Node) *Node { return m.Times(g, ops.T(w)) }},
		ops.Dependence{Input: w, Gradient: func(g *Node) *Node { return m.TransposedTimes(tall, g) }})
	return Reshape(y, ops.Dims(x, 1, w.Shape().Dim(1))...)
}

// Inner returns (batch, K): the dot product of each item of x (batch, …) with each of w (K, …).
func Inner(x, w *Node) *Node {
	return Times(Reshape(x, x.Shape().Dim(0), -1), ops.T(Reshape(w, w.Shape().Dim(0), -1)))
}

// Congruence is ops.Congruence, on the solver where that is faster.
func Congruence(x, w *Node) *Node { return Times(ops.T(Times(x, w)), w) }

// Combine returns Σ weights[i] · x[i], flat and with no gradient.
func Combine(x, weights *Node) *Node {
	rows, column := Reshape(x, x.Shape().Dim(0), -1), InsertAxes(weights, -1)
	if m, native := forMatrices(Reshape(x, -1, 1, 1)).(multiplier); native {
		return Reshape(m.TransposedTimes(column, rows), -1)
	}
	return StopGradient(Einsum("b,bi->i", weights, rows))
}

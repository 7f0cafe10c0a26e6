//go:build cgo && unix

package cpu

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/kernel"
)

// productLayout cuts the rows of a tall matrix into tiles that stay in the second-level cache.
func productLayout(tall *graph.Node, columns int) layout {
	const tileEntries, leastRows = 1 << 15, 16
	l := layout{Layout: kernel.Layout{Batch: tall.Shape().Dim(0), N: tall.Shape().Dim(1), Stride: columns}}
	l.Lanes = min(max(tileEntries/max(l.N, columns)/leastRows, 1)*leastRows, 512)
	return l
}

// Times returns A W, for a tall A.
func (s Solver) Times(a, w *graph.Node) *graph.Node {
	l := productLayout(a, w.Shape().Dim(1))
	return s.callWith(kernel.Times, l, [][]int{{l.Batch, l.Stride}}, a, w)[0]
}

// TimesTransposed returns A Wᵀ, for a tall A. Long rows meet few others as dot products, since a row of the result would not
// fill a vector.
func (s Solver) TimesTransposed(a, w *graph.Node) *graph.Node {
	const fewRows, leastVectors = 12, 4
	l := productLayout(a, w.Shape().Dim(0))
	if l.Stride > fewRows || l.N < leastVectors*s.width(a) {
		return s.Times(a, graph.Transpose(w, 0, 1))
	}
	return s.callWith(kernel.Inner, l, [][]int{{l.Batch, l.Stride}}, a, w)[0]
}

// TransposedTimes returns Aᵀ B, for tall A and B.
func (s Solver) TransposedTimes(a, b *graph.Node) *graph.Node {
	if a.Shape().Dim(1) > b.Shape().Dim(1) { // vectors run along the rows of B
		return graph.Transpose(s.TransposedTimes(b, a), 0, 1)
	}
	l := productLayout(a, b.Shape().Dim(1))
	return sumOfTiles(s.callWith(kernel.TransposedTimes, l, [][]int{{l.Tiles(), l.N, l.Stride}}, a, b)[0])
}

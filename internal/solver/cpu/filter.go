//go:build cgo && unix

package cpu

// #include "task.h"
import "C"

import "github.com/gomlx/gomlx/core/graph"

// Filters holds if the results of filtering x have enough samples for the kernels.
func (s Solver) Filters(x *graph.Node, taps int) bool { return x.Shape().Dim(2)-taps+1 >= s.width(x) }

func filterLayout(x *graph.Node, outputs, taps, sets int) layout {
	return layout{batch: x.Shape().Dim(0), n: x.Shape().Dim(1), lanes: 1, stride: outputs, samples: x.Shape().Dim(2), taps: taps, sets: sets}
}

// Filter is solver.Filter, with no gradient.
func (s Solver) Filter(x, w *graph.Node) *graph.Node {
	l := filterLayout(x, w.Shape().Dim(1), w.Shape().Dim(3), w.Shape().Dim(0))
	return s.callWith(C.FILTER, l, [][]int{{l.batch, l.stride, l.samples - l.taps + 1}}, x, w)[0]
}

// Correlate returns Σ y[o, t] x[c, t + k] for each item, as (items, outputs, inputs, taps).
func (s Solver) Correlate(x, y *graph.Node) *graph.Node {
	l := filterLayout(x, y.Shape().Dim(1), x.Shape().Dim(2)-y.Shape().Dim(2)+1, 1)
	return s.callWith(C.CORRELATE, l, [][]int{{l.batch, l.stride, l.n, l.taps}}, x, y)[0]
}

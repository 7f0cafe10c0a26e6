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

// Gram is solver.Gram for z (items, n, sets, time), and returns (items · sets, n, n) with the map from its gradient to z's.
func (s Solver) Gram(z *graph.Node, centred bool) (_ *graph.Node, pullBack func(gradient *graph.Node) *graph.Node) {
	dims := z.Shape().Dimensions
	l := layout{batch: dims[0] * dims[2], n: dims[1], lanes: 1, sets: dims[2], samples: dims[3]}
	l.stride = (l.samples+s.width(z)-1)/s.width(z) | 1 // An even one would have rows compete for a few cache sets.
	if centred {
		l.centred = 1
	}
	return s.callWith(C.GRAM, l, [][]int{{l.batch, l.n, l.n}}, z)[0], func(gradient *graph.Node) *graph.Node {
		return s.callWith(C.GRAM_GRADIENT, l, [][]int{dims}, z, gradient)[0]
	}
}

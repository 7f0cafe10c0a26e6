//go:build cgo && unix

package cpu

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/kernel"
)

// Filters holds if the results of filtering x have enough samples for the kernels.
func (s Solver) Filters(x *graph.Node, taps int) bool { return x.Shape().Dim(2)-taps+1 >= s.width(x) }

func filterLayout(x *graph.Node, outputs, taps, sets int) layout {
	tiles := kernel.Layout{Batch: x.Shape().Dim(0), N: x.Shape().Dim(1), Lanes: 1, Stride: outputs}
	return layout{Layout: tiles, samples: x.Shape().Dim(2), taps: taps, sets: sets}
}

// Filter is solver.Filter, with no gradient.
func (s Solver) Filter(x, w *graph.Node) *graph.Node {
	l := filterLayout(x, w.Shape().Dim(1), w.Shape().Dim(3), w.Shape().Dim(0))
	return s.callWith(kernel.Filter, l, [][]int{{l.Batch, l.Stride, l.samples - l.taps + 1}}, x, w)[0]
}

// Correlate returns Σ y[o, t] x[c, t + k] for each item, as (items, outputs, inputs, taps).
func (s Solver) Correlate(x, y *graph.Node) *graph.Node {
	l := filterLayout(x, y.Shape().Dim(1), x.Shape().Dim(2)-y.Shape().Dim(2)+1, 1)
	return s.callWith(kernel.Correlate, l, [][]int{{l.Batch, l.Stride, l.N, l.taps}}, x, y)[0]
}

// Gram is solver.Gram for z (items, n, sets, time), and returns (items · sets, n, n) with the map from its gradient to z's.
func (s Solver) Gram(z *graph.Node, centred bool) (_ *graph.Node, pullBack func(gradient *graph.Node) *graph.Node) {
	dims := z.Shape().Dimensions
	l := layout{Layout: kernel.Layout{Batch: dims[0] * dims[2], N: dims[1], Lanes: 1}, sets: dims[2], samples: dims[3]}
	l.Stride = (l.samples+s.width(z)-1)/s.width(z) | 1 // An even one would have rows compete for a few cache sets.
	if centred {
		l.centred = 1
	}
	return s.callWith(kernel.Gram, l, [][]int{{l.Batch, l.N, l.N}}, z)[0], func(gradient *graph.Node) *graph.Node {
		return s.callWith(kernel.GramGradient, l, [][]int{dims}, z, gradient)[0]
	}
}

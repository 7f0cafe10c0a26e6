//go:build cgo && unix

package cpu

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/kernel"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver/fused"
)

// withFunction is the solver for one of the functions of spectral.h.
type withFunction struct {
	Solver
	f fused.Function
}

// Fuse returns the kernels that apply a function themselves.
func (s Solver) Fuse(f fused.Function) fused.Kernels { return withFunction{s, f} }

func (w withFunction) call(operation int32, like *graph.Node, results [][]int, operands ...*graph.Node) []*graph.Node {
	l := w.layoutOf(like)
	l.function = map[fused.Kind]int32{fused.Logarithm: kernel.Logarithm, fused.Power: kernel.Power, fused.Exponential: kernel.Exponential}[w.f.Kind]
	return w.callWith(operation, l, results, operands...)
}

func (w withFunction) numbers(like *graph.Node) *graph.Node {
	return graph.ConstAs(like, []float64{w.f.Exponent, w.f.Factor})
}

func (w withFunction) Apply(x, frame *graph.Node) (values, basis, y *graph.Node) {
	results := w.call(kernel.Decompose, x, append(w.spectrumDims(x), x.Shape().Dimensions), x, frame, w.numbers(x))
	return results[0], results[1], results[2]
}

func (w withFunction) Recompose(values, basis *graph.Node) *graph.Node {
	return w.call(kernel.Recompose, values, matrixDims(values), basis, values, w.numbers(values))[0]
}

func (w withFunction) PullBack(values, basis, gradient, frame *graph.Node) *graph.Node {
	return w.call(kernel.PullBack, values, matrixDims(values), basis, values, gradient, w.numbers(values), frame)[0]
}

func (w withFunction) PullBackFrame(values, basis, gradient *graph.Node) *graph.Node {
	return sumOfTiles(w.call(kernel.PullBackFrame, values, w.sumDims(values), basis, values, gradient, w.numbers(values))[0])
}

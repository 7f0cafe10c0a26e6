//go:build cgo && unix

// Package cpu is the solver for XLA's CPU backend. It calls package kernel through XLA's FFI.
//
// It may import internal/compute and internal/base.
package cpu

import (
	"sync"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/kernel"
	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

var target = xlahook.Target{Name: "spdrmlr_solver", APIVersion: 4}

var registrations sync.Map // plugin path → func() error

// Register makes the kernels known to the loaded plugin at path.
func Register(path string) error {
	kernel.ShareCores()
	once, _ := registrations.LoadOrStore(path, sync.OnceValue(func() error { return kernel.Register(path, target.Name) }))
	return once.(func() error)()
}

// A Solver runs the kernels of one instruction set.
type Solver struct{ kernel.Set }

// Available lists the solvers that this processor can run, the fastest last.
func Available() []Solver {
	return lists.Map(kernel.Available(), func(s kernel.Set) Solver { return Solver{s} })
}

// A layout has all of task.h's plan that depends on the call.
type layout struct {
	kernel.Layout
	function int32
	// These are for the operations on signals.
	samples, taps, sets int
	centred             int32
}

func (s Solver) width(x *graph.Node) int { return s.Width(x.DType().Size()) }

func (s Solver) layoutOf(x *graph.Node) layout {
	return layout{Layout: s.LayoutOf(x.Shape().Dim(0), x.Shape().Dim(1), x.DType().Size())}
}

// call runs an operation on the batch that like, of shape (batch, n, …), describes. Operands may be nil.
func (s Solver) call(operation int32, like *graph.Node, results [][]int, operands ...*graph.Node) []*graph.Node {
	return s.callWith(operation, s.layoutOf(like), results, operands...)
}

func (s Solver) callWith(operation int32, l layout, results [][]int, operands ...*graph.Node) []*graph.Node {
	g, like := operands[0].Graph(), operands[0]
	inputs := []*graph.Node{graph.Const(g, []int32{
		operation, int32(s.Set), int32(l.Lanes), int32(l.Batch), int32(l.N), int32(l.Stride), l.function, int32(l.samples), int32(l.taps), int32(l.sets), l.centred,
	})}
	for _, operand := range operands {
		if operand == nil {
			operand = graph.ScalarZero(g, like.DType())
		}
		inputs = append(inputs, operand)
	}
	resultShapes := make([]shapes.Shape, len(results))
	for i, dims := range results {
		resultShapes[i] = shapes.Make(like.DType(), dims...)
	}
	return target.Call(resultShapes, inputs...)
}

// spectrumDims returns the shapes of the eigenvalues and of the basis, which stays in the kernel's layout.
func (s Solver) spectrumDims(x *graph.Node) [][]int {
	l := s.layoutOf(x)
	return [][]int{{l.Batch, l.N}, {l.Tiles(), l.N, l.Stride * l.Width}}
}

func matrixDims(like *graph.Node) [][]int {
	return [][]int{{like.Shape().Dim(0), like.Shape().Dim(1), like.Shape().Dim(1)}}
}

// Eigenvalues implements solver.Solver.
func (s Solver) Eigenvalues(x *graph.Node) *graph.Node {
	return s.call(kernel.Eigenvalues, x, s.spectrumDims(x)[:1], x)[0]
}

// Decompose implements solver.Solver.
func (s Solver) Decompose(x, frame *graph.Node) (values, basis *graph.Node) {
	results := s.call(kernel.Decompose, x, s.spectrumDims(x), x, frame)
	return results[0], results[1]
}

// Recompose implements solver.Solver.
func (s Solver) Recompose(values, basis *graph.Node) *graph.Node {
	return s.call(kernel.Recompose, values, matrixDims(values), basis, values)[0]
}

// Vectors implements solver.Solver.
func (s Solver) Vectors(values, basis *graph.Node) *graph.Node {
	l := s.layoutOf(values)
	if l.Lanes > 1 {
		basis = graph.Reshape(graph.TransposeAllAxes(graph.Reshape(basis, l.Tiles(), l.N, l.N, l.Lanes), 0, 3, 1, 2), -1, l.N, l.N)
	}
	return graph.Slice(basis, graph.AxisRange(0, l.Batch), graph.AxisRange(), graph.AxisRange(0, l.N))
}

// PullBack implements solver.Solver.
func (s Solver) PullBack(values, basis, gradient, slopes, frame *graph.Node) *graph.Node {
	return s.call(kernel.PullBack, values, matrixDims(values), basis, values, gradient, slopes, frame)[0]
}

// PullBackFrame implements solver.Solver.
func (s Solver) PullBackFrame(values, basis, gradient, slopes *graph.Node) *graph.Node {
	return sumOfTiles(s.call(kernel.PullBackFrame, values, s.sumDims(values), basis, values, gradient, slopes)[0])
}

func (s Solver) sumDims(like *graph.Node) [][]int {
	l := s.layoutOf(like)
	return [][]int{{l.Tiles(), l.N, l.N}}
}

// sumOfTiles adds the tiles' sums in a fixed order, so that no result depends on the threads.
func sumOfTiles(sums *graph.Node) *graph.Node { return graph.ReduceSum(sums, 0) }

// Cholesky implements solver.Solver.
func (s Solver) Cholesky(x *graph.Node) *graph.Node {
	return s.call(kernel.Cholesky, x, matrixDims(x), x)[0]
}

// CholeskyGradient implements solver.Solver.
func (s Solver) CholeskyGradient(factor, gradient *graph.Node) *graph.Node {
	return s.call(kernel.CholeskyGradient, factor, matrixDims(factor), factor, gradient)[0]
}

// LogCholesky returns the factor with the logarithm of its diagonal, and the map from that one's gradient to the matrix's.
func (s Solver) LogCholesky(x *graph.Node) (_ *graph.Node, pullBack func(gradient *graph.Node) *graph.Node) {
	results := s.call(kernel.LogCholesky, x, append(matrixDims(x), s.spectrumDims(x)[1]), x)
	return results[0], func(gradient *graph.Node) *graph.Node {
		return s.call(kernel.LogCholeskyGradient, x, matrixDims(x), results[1], gradient)[0]
	}
}

// Instructions returns the set that it runs.
func (s Solver) Instructions() kernel.Set { return s.Set }

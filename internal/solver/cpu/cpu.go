//go:build cgo && unix

// Package cpu is the solver for XLA's CPU backend: C kernels, called through XLA's FFI.
// task.h lists the operations, and vector.h explains the two layouts.
package cpu

// #cgo CFLAGS: -O2
// #cgo LDFLAGS: -lm
// #cgo linux LDFLAGS: -ldl
// #include <stdlib.h>
// #include "task.h"
import "C"

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/seam"
)

var target = seam.Target{Name: "spdrmlr_solver", APIVersion: 4}

var registrations sync.Map // plugin path → func() error

// Register makes the kernels known to the loaded plugin at path.
func Register(path string) error {
	C.spd_set_cores(C.int(runtime.GOMAXPROCS(0)))
	once, _ := registrations.LoadOrStore(path, sync.OnceValue(func() error {
		cPath, cName := C.CString(path), C.CString(target.Name)
		defer C.free(unsafe.Pointer(cPath))
		defer C.free(unsafe.Pointer(cName))
		if reason := C.spd_register(cPath, cName); reason != nil {
			return errors.New(C.GoString(reason))
		}
		return nil
	}))
	return once.(func() error)()
}

// A Solver runs the kernels of one instruction set.
type Solver int32

// Available lists the solvers that this processor can run, the fastest last.
func Available() []Solver {
	return []Solver{C.BASELINE, C.AVX2, C.AVX512}[:C.spd_best_instruction_set()+1]
}

func (s Solver) String() string { return [...]string{"baseline", "avx2", "avx512"}[s] }

// layout says how a batch is cut into tiles. It depends on nothing but shapes, so calls that share a basis agree.
type layout struct {
	batch, n, width int // width is the numbers in a vector
	lanes, stride   int
	function        int32
	// These are for the operations on signals.
	samples, taps, sets int
	centred             int32
}

// A matrix in each lane wins until a tile's working matrices outgrow the second-level cache.
const largestForLanes = 48

func (s Solver) width(x *graph.Node) int { return (16 << s) / x.DType().Size() }

func (s Solver) layoutOf(x *graph.Node) layout {
	l := layout{batch: x.Shape().Dim(0), n: x.Shape().Dim(1), width: s.width(x), lanes: 1}
	if l.n <= largestForLanes && 2*l.batch > l.width {
		l.lanes, l.stride = l.width, l.n
		return l
	}
	l.stride = (l.n + l.width - 1) / l.width
	if l.stride%8 == 0 { // such rows would compete for a few cache sets
		l.stride++
	}
	return l
}

func (l layout) tiles() int { return (l.batch + l.lanes - 1) / l.lanes }

// call runs an operation on the batch that like, of shape (batch, n, …), describes. Operands may be nil.
func (s Solver) call(operation int32, like *graph.Node, results [][]int, operands ...*graph.Node) []*graph.Node {
	return s.callWith(operation, s.layoutOf(like), results, operands...)
}

func (s Solver) callWith(operation int32, l layout, results [][]int, operands ...*graph.Node) []*graph.Node {
	g, like := operands[0].Graph(), operands[0]
	inputs := []*graph.Node{graph.Const(g, []int32{
		operation, int32(s), int32(l.lanes), int32(l.batch), int32(l.n), int32(l.stride), l.function, int32(l.samples), int32(l.taps), int32(l.sets), l.centred,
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
	return [][]int{{l.batch, l.n}, {l.tiles(), l.n, l.stride * l.width}}
}

func matrixDims(like *graph.Node) [][]int {
	return [][]int{{like.Shape().Dim(0), like.Shape().Dim(1), like.Shape().Dim(1)}}
}

// Eigenvalues implements solver.Solver.
func (s Solver) Eigenvalues(x *graph.Node) *graph.Node {
	return s.call(C.EIGENVALUES, x, s.spectrumDims(x)[:1], x)[0]
}

// Decompose implements solver.Solver.
func (s Solver) Decompose(x, frame *graph.Node) (values, basis *graph.Node) {
	results := s.call(C.DECOMPOSE, x, s.spectrumDims(x), x, frame)
	return results[0], results[1]
}

// Recompose implements solver.Solver.
func (s Solver) Recompose(values, basis *graph.Node) *graph.Node {
	return s.call(C.RECOMPOSE, values, matrixDims(values), basis, values)[0]
}

// Vectors implements solver.Solver.
func (s Solver) Vectors(values, basis *graph.Node) *graph.Node {
	l := s.layoutOf(values)
	if l.lanes > 1 {
		basis = graph.Reshape(graph.TransposeAllAxes(graph.Reshape(basis, l.tiles(), l.n, l.n, l.lanes), 0, 3, 1, 2), -1, l.n, l.n)
	}
	return graph.Slice(basis, graph.AxisRange(0, l.batch), graph.AxisRange(), graph.AxisRange(0, l.n))
}

// PullBack implements solver.Solver.
func (s Solver) PullBack(values, basis, gradient, slopes, frame *graph.Node) *graph.Node {
	return s.call(C.PULL_BACK, values, matrixDims(values), basis, values, gradient, slopes, frame)[0]
}

// PullBackFrame implements solver.Solver.
func (s Solver) PullBackFrame(values, basis, gradient, slopes *graph.Node) *graph.Node {
	return sumOfTiles(s.call(C.PULL_BACK_FRAME, values, s.sumDims(values), basis, values, gradient, slopes)[0])
}

func (s Solver) sumDims(like *graph.Node) [][]int {
	l := s.layoutOf(like)
	return [][]int{{l.tiles(), l.n, l.n}}
}

// sumOfTiles adds the tiles' sums in a fixed order, so that no result depends on the threads.
func sumOfTiles(sums *graph.Node) *graph.Node { return graph.ReduceSum(sums, 0) }

// Cholesky implements solver.Solver.
func (s Solver) Cholesky(x *graph.Node) *graph.Node {
	return s.call(C.CHOLESKY, x, matrixDims(x), x)[0]
}

// CholeskyGradient implements solver.Solver.
func (s Solver) CholeskyGradient(factor, gradient *graph.Node) *graph.Node {
	return s.call(C.CHOLESKY_GRADIENT, factor, matrixDims(factor), factor, gradient)[0]
}

// LogCholesky returns the factor with the logarithm of its diagonal, and the map from that one's gradient to the matrix's.
func (s Solver) LogCholesky(x *graph.Node) (_ *graph.Node, pullBack func(gradient *graph.Node) *graph.Node) {
	results := s.call(C.LOG_CHOLESKY, x, append(matrixDims(x), s.spectrumDims(x)[1]), x)
	return results[0], func(gradient *graph.Node) *graph.Node {
		return s.call(C.LOG_CHOLESKY_GRADIENT, x, matrixDims(x), results[1], gradient)[0]
	}
}

// Package host is the solver for GoMLX's Go backend: gonum, called from the graph. It decomposes in float64 whatever the dtype.
//
// It may import internal/compute and internal/base.
package host

import (
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver/portable"
	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

// Solver is the portable solver, with gonum for what iterates and for the products of a prediction.
type Solver struct{ portable.Solver }

func (Solver) String() string { return "gonum" }

// Eigenvalues implements solver.Solver.
func (Solver) Eigenvalues(x *graph.Node) *graph.Node {
	return call(eigenvalues, []shapes.Shape{vectorsLike(x)}, x)[0]
}

// Decompose implements solver.Solver.
func (s Solver) Decompose(x, frame *graph.Node) (values, basis *graph.Node) {
	if frame != nil {
		timesTransposedFrame := func(x *graph.Node) *graph.Node {
			return graph.ReshapeWithShape(s.TimesTransposed(graph.Reshape(x, -1, x.Shape().Dim(-1)), frame), x.Shape())
		}
		x = timesTransposedFrame(ops.T(timesTransposedFrame(x)))
	}
	results := call(decompose, []shapes.Shape{vectorsLike(x), x.Shape()}, x)
	return results[0], results[1]
}

// Recompose implements solver.Solver.
func (Solver) Recompose(values, basis *graph.Node) *graph.Node {
	return call(recompose, []shapes.Shape{basis.Shape()}, values, basis)[0]
}

// Cholesky implements solver.Solver.
func (Solver) Cholesky(x *graph.Node) *graph.Node {
	return call(cholesky, []shapes.Shape{x.Shape()}, x)[0]
}

func vectorsLike(x *graph.Node) shapes.Shape {
	return shapes.Make(x.DType(), x.Shape().Dim(0), x.Shape().Dim(1))
}

// Times returns A W.
func (Solver) Times(a, w *graph.Node) *graph.Node { return product(blas.NoTrans, blas.NoTrans, a, w) }

// TimesTransposed returns A Wᵀ.
func (Solver) TimesTransposed(a, w *graph.Node) *graph.Node {
	return product(blas.NoTrans, blas.Trans, a, w)
}

// TransposedTimes returns Aᵀ B.
func (Solver) TransposedTimes(a, b *graph.Node) *graph.Node {
	return product(blas.Trans, blas.NoTrans, a, b)
}

func product(turnA, turnB blas.Transpose, a, b *graph.Node) *graph.Node {
	rows, inner := dimsOf(turnA, a)
	_, columns := dimsOf(turnB, b)
	strideA, strideB := a.Shape().Dim(1), b.Shape().Dim(1)
	return xlahook.HostFunction(func(results, operands []any) {
		switch c := results[0].(type) {
		case []float32:
			blas32.Implementation().Sgemm(turnA, turnB, rows, columns, inner,
				1, operands[0].([]float32), strideA, operands[1].([]float32), strideB, 0, c, columns)
		case []float64:
			blas64.Implementation().Dgemm(turnA, turnB, rows, columns, inner,
				1, operands[0].([]float64), strideA, operands[1].([]float64), strideB, 0, c, columns)
		}
	}).Call([]shapes.Shape{shapes.Make(a.DType(), rows, columns)}, a, b)[0]
}

func dimsOf(turn blas.Transpose, m *graph.Node) (rows, columns int) {
	if turn == blas.Trans {
		return m.Shape().Dim(1), m.Shape().Dim(0)
	}
	return m.Shape().Dim(0), m.Shape().Dim(1)
}

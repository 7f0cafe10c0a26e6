package solver

// The solver for GoMLX's Go backend: plain Go, called from the graph. It decomposes in float64 whatever the dtype.

import (
	"math"
	"runtime"
	"sync"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

// gonumSolver is the portable solver, with gonum for what iterates and for the products of a prediction.
type gonumSolver struct{ portableSolver }

func (gonumSolver) String() string { return "gonum" }

// Eigenvalues implements Solver.
func (gonumSolver) Eigenvalues(x *Node) *Node {
	return callRoutine(eigenvalues, []shapes.Shape{vectorsLike(x)}, x)[0]
}

// Decompose implements Solver.
func (s gonumSolver) Decompose(x, frame *Node) (values, basis *Node) {
	if frame != nil {
		timesTransposedFrame := func(x *Node) *Node {
			return ReshapeWithShape(s.TimesTransposed(Reshape(x, -1, x.Shape().Dim(-1)), frame), x.Shape())
		}
		x = timesTransposedFrame(ops.T(timesTransposedFrame(x)))
	}
	results := callRoutine(decompose, []shapes.Shape{vectorsLike(x), x.Shape()}, x)
	return results[0], results[1]
}

// Recompose implements Solver.
func (gonumSolver) Recompose(values, basis *Node) *Node {
	return callRoutine(recompose, []shapes.Shape{basis.Shape()}, values, basis)[0]
}

// Cholesky implements Solver.
func (gonumSolver) Cholesky(x *Node) *Node {
	return callRoutine(cholesky, []shapes.Shape{x.Shape()}, x)[0]
}

func vectorsLike(x *Node) shapes.Shape {
	return shapes.Make(x.DType(), x.Shape().Dim(0), x.Shape().Dim(1))
}

// Times returns A W.
func (gonumSolver) Times(a, w *Node) *Node { return gemm(blas.NoTrans, blas.NoTrans, a, w) }

// TimesTransposed returns A Wᵀ.
func (gonumSolver) TimesTransposed(a, w *Node) *Node {
	return gemm(blas.NoTrans, blas.Trans, a, w)
}

// TransposedTimes returns Aᵀ B.
func (gonumSolver) TransposedTimes(a, b *Node) *Node {
	return gemm(blas.Trans, blas.NoTrans, a, b)
}

// gemm multiplies two matrices, either of which may be transposed first.
func gemm(turnA, turnB blas.Transpose, a, b *Node) *Node {
	rows, inner, columns := a.Shape().Dim(0), a.Shape().Dim(1), b.Shape().Dim(1)
	strideA, strideB := inner, columns
	if turnA == blas.Trans {
		rows, inner = inner, rows
	}
	if turnB == blas.Trans {
		columns = b.Shape().Dim(0)
	}
	return xlahook.HostFunction(func(results, in []any) {
		linalg.Gemm(turnA, turnB, rows, columns, inner, in[0], strideA, in[1], strideB, results[0], columns)
	}).Call([]shapes.Shape{shapes.Make(a.DType(), rows, columns)}, a, b)[0]
}

// A routine works on one item of a batch, and may spoil its operands. If it fails, its results become NaN.
type routine func(n int, results, operands [][]float64) (ok bool)

// callRoutine adds a routine to the graph. Its operands and results all have the batch first, and n next.
func callRoutine(r routine, results []shapes.Shape, operands ...*Node) []*Node {
	batch, n := operands[0].Shape().Dim(0), operands[0].Shape().Dim(1)
	run := lists.Either(operands[0].DType() == dtypes.Float32, runShare[float32], runShare[float64])
	return xlahook.HostFunction(func(results, operands []any) {
		var helpers sync.WaitGroup
		workers := min(batch, runtime.GOMAXPROCS(0))
		for first := 1; first < workers; first++ {
			helpers.Go(func() { run(r, n, batch, first, workers, results, operands) })
		}
		run(r, n, batch, 0, workers, results, operands)
		helpers.Wait()
	}).Call(results, operands...)
}

// runShare runs a routine on the items first, first + stride, and so on.
func runShare[Real float32 | float64](r routine, n, batch, first, stride int, results, operands []any) {
	itemOf := func(array any, item int) []Real {
		size := len(array.([]Real)) / batch
		return array.([]Real)[item*size : (item+1)*size]
	}
	roomFor := func(arrays []any) (items [][]float64) {
		for _, array := range arrays {
			items = append(items, make([]float64, len(itemOf(array, 0))))
		}
		return items
	}
	in, out := roomFor(operands), roomFor(results)
	for item := first; item < batch; item += stride {
		for k, operand := range operands {
			linalg.Convert(in[k], itemOf(operand, item))
		}
		ok := r(n, out, in)
		for k, result := range results {
			if !ok {
				floats.AddConst(math.NaN(), out[k])
			}
			linalg.Convert(itemOf(result, item), out[k])
		}
	}
}

// eigenvalues takes X to its eigenvalues.
func eigenvalues(n int, results, operands [][]float64) bool {
	x, work := operands[0], make([]float64, 3*n)
	return linalg.Symmetrise(x) && gonum.Implementation{}.Dsyev(lapack.EVNone, blas.Upper, n, x, n, results[0], work, len(work))
}

// decompose takes X to its eigenvalues, and its eigenvectors as rows.
func decompose(_ int, results, operands [][]float64) bool {
	return linalg.Symmetrise(operands[0]) && linalg.EigenInGo(results[0], results[1], operands[0])
}

// recompose takes Λ and Uᵀ to U Λ Uᵀ.
func recompose(n int, results, operands [][]float64) bool {
	values, vectors, y := operands[0], operands[1], results[0]
	linalg.Transpose(vectors, vectors)
	scaled := make([]float64, n)
	for i := range n {
		floats.MulTo(scaled, vectors[i*n:][:n], values)
		for j := range i + 1 {
			y[i*n+j] = floats.Dot(scaled, vectors[j*n:][:n])
			y[j*n+i] = y[i*n+j]
		}
	}
	return true
}

// cholesky takes X to its lower factor L.
func cholesky(_ int, results, operands [][]float64) bool {
	return linalg.Symmetrise(operands[0]) && copy(results[0], linalg.Cholesky(operands[0])) > 0
}

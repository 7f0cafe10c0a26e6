package riemann

// Functions of one matrix, such as a mean or a reference.

import (
	"errors"
	"math"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Up to this size the host decomposes one matrix in less time than a graph takes to compile.
const largestOnHost = 96

// A Function acts on a matrix's eigenvalues.
type Function struct {
	name     string
	ofValue  func(float64) float64
	ofMatrix func(*graph.Node) *graph.Node
	positive bool // it floors the eigenvalues at ε·λmax, as package manifold does
}

// The functions that stages and heads need.
var (
	Log     = Function{"log", math.Log, manifold.Logm, true}
	Exp     = Function{"exp", math.Exp, manifold.Expm, false}
	Sqrt    = Function{"sqrt", math.Sqrt, manifold.Sqrtm, true}
	InvSqrt = Function{"inverse sqrt", func(value float64) float64 { return 1 / math.Sqrt(value) }, manifold.InvSqrtm, true}
)

var errNoSpectrum = errors.New("a mean or a reference is not finite; try Options.DType = float64")

// Of returns U f(Λ) Uᵀ.
func (f Function) Of(env job.Env, x []float64) ([]float64, error) {
	n := matrix.Side(x)
	if n > largestOnHost {
		y, err := Formula(func(in []*graph.Node) *graph.Node { return f.ofMatrix(in[0]) }).Once(env, f.name, Square(x))
		return y.Data, err
	}
	values, vectors, err := Decompose(x)
	if err != nil {
		return nil, err
	}
	floor := math.Inf(-1)
	if f.positive {
		floor = 0x1p-52 * floats.Max(values)
	}
	for i, value := range values {
		values[i] = f.ofValue(max(value, floor))
	}
	var y mat.Dense
	y.Product(vectors, mat.NewDiagDense(n, values), vectors.T())
	return y.RawMatrix().Data, nil
}

// Decompose returns the eigenvalues of sym(X), rising, and the eigenvectors as columns. It runs on the host.
func Decompose(x []float64) ([]float64, *mat.Dense, error) {
	n := matrix.Side(x)
	symmetric := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			symmetric.SetSym(i, j, (x[i*n+j]+x[j*n+i])/2)
		}
	}
	var eigen mat.EigenSym
	if !ops.Finite(floats.Sum(x)) || !eigen.Factorize(symmetric, true) {
		return nil, nil, errNoSpectrum
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	return eigen.Values(nil), &vectors, nil
}

// Product returns A B.
func Product(a, b []float64) []float64 {
	n := matrix.Side(a)
	var product mat.Dense
	product.Mul(mat.NewDense(n, n, a), mat.NewDense(n, n, b))
	return product.RawMatrix().Data
}

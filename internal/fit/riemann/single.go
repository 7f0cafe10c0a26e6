package riemann

// Functions of one matrix, such as a mean or a reference.

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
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

// Of returns U f(Λ) Uᵀ.
func (f Function) Of(env device.Env, x []float64) ([]float64, error) {
	if linalg.Side(x) > largestOnHost {
		y, err := Formula(func(in []*graph.Node) *graph.Node { return f.ofMatrix(in[0]) }).Once(env, f.name, Square(x))
		return y.Data, err
	}
	values, vectors, err := linalg.Decompose(x)
	if err != nil {
		return nil, err
	}
	floor := math.Inf(-1)
	if f.positive {
		floor = 0x1p-52 * floats.Max(values)
	}
	return linalg.Recompose(values, vectors, func(value float64) float64 { return f.ofValue(max(value, floor)) }), nil
}

// SuitsFloat32 reports whether a search may find the tangent vectors of matrices like exp(logX) in float32. Their least eigenvalues then
// keep about two digits, which is enough to rank candidates by.
func SuitsFloat32(logX []float64) bool {
	const mostCondition = 1e5
	values, _, err := linalg.Decompose(logX)
	return err == nil && values[len(values)-1]-values[0] < math.Log(mostCondition)
}

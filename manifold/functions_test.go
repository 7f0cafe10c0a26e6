package manifold_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

type nodes = []*graph.Node

var tolerances = map[dtypes.DType]float64{dtypes.Float32: 1e-4, dtypes.Float64: 1e-12}

func TestReferenceValues(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		compiled := map[string]Differentiable{}
		for _, c := range Golden(t, "matrix_functions.json") {
			key := c.Text("function") + c.Text("theta")
			if compiled[key] == nil {
				compiled[key] = Differentiate(t, dtypes.Float64, MatrixFunction(c))
			}
			// One matrix and many take different layouts in the CPU solver.
			CheckMatrixFunction(t, compiled[key], c, 1)
			CheckMatrixFunction(t, compiled[key], c, 11)
		}
	})
}

// gonumLog is an independent logarithm with its gradient.
func gonumLog(x, cotangent []float64, n int) (log, gradient []float64) {
	var eigen mat.EigenSym
	var u, inner mat.Dense
	eigen.Factorize(mat.NewSymDense(n, x), true)
	eigen.VectorsTo(&u)
	values, logs := eigen.Values(nil), make([]float64, n*n)
	for i, value := range values {
		logs[i*n+i] = math.Log(value)
	}
	inner.Product(u.T(), mat.NewDense(n, n, cotangent), &u)
	inner.Apply(func(i, j int, v float64) float64 {
		if i == j {
			return v / values[i]
		}
		return v * math.Log1p((values[i]-values[j])/values[j]) / (values[i] - values[j])
	}, &inner)
	return Mix(u.RawMatrix().Data, logs), Mix(u.RawMatrix().Data, inner.RawMatrix().Data)
}

func TestNoCliffAtAnySize(t *testing.T) {
	sizes := [][2]int{{1, 1}, {17, 1}, {17, 2}, {1, 3}, {1000, 5}, {17, 32}, {1, 33}, {17, 33}, {17, 64}, {1, 65}, {2, 130}}
	EverySolver(t, func(t *testing.T) {
		for dtype, tolerance := range tolerances {
			log := Differentiate(t, dtype, Stateless(manifold.Logm))
			for _, size := range sizes {
				batch, n := size[0], size[1]
				x, cotangent := Seed(1).SPD(batch, n, 2), Seed(2).Normal(1, batch, n, n)
				var want, wantGradient []float64
				for i := range batch {
					y, gradient := gonumLog(x.Row(i), cotangent.Row(i), n)
					want, wantGradient = append(want, y...), append(wantGradient, gradient...)
				}
				y, gradients := log(Arrays{X: x}, cotangent)
				Close(t, want, y.Data, tolerance, dtype, size)
				Close(t, wantGradient, gradients[X].Data, tolerance, dtype, size, "gradient")
			}
		}
	})
}

func TestCholeskyAgreesWithGonum(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		for dtype, tolerance := range tolerances {
			cholesky := Differentiate(t, dtype, Stateless(manifold.Cholesky))
			for _, size := range [][2]int{{1, 1}, {19, 6}, {2, 53}} {
				x := Seed(3).SPD(size[0], size[1], 2)
				got, _ := cholesky(Arrays{X: x}, x)
				for i, matrix := range x.Rows() {
					var want mat.Cholesky
					var factor mat.TriDense
					require.True(t, want.Factorize(mat.NewSymDense(size[1], matrix)))
					want.LTo(&factor)
					Close(t, mat.DenseCopyOf(&factor).RawMatrix().Data, got.Row(i), tolerance, dtype, size)
				}
				if dtype == dtypes.Float64 {
					CheckGradients(t, cholesky, Arrays{X: x}, x.Dims...)
				}
			}
		}
	})
}

func TestGradientsAtTinyGaps(t *testing.T) {
	x, ones := device.Zeros(15, 2, 2), device.Zeros(15, 2, 2)
	floats.AddConst(1, ones.Data)
	for i, matrix := range x.Rows() {
		matrix[0], matrix[3] = 1, 1+math.Pow10(-3-i)
	}
	BothSolvers(t, func(t *testing.T) {
		for dtype, tolerance := range map[dtypes.DType]float64{dtypes.Float32: 1e-6, dtypes.Float64: 1e-14} {
			_, logs := Differentiate(t, dtype, Stateless(manifold.Logm))(Arrays{X: x}, ones)
			_, roots := Differentiate(t, dtype, Stateless(manifold.Sqrtm))(Arrays{X: x}, ones)
			for i, matrix := range x.Rows() {
				b, slope := matrix[3], 1.0
				if b != 1 {
					slope = math.Log1p(b-1) / (b - 1)
				}
				Close(t, []float64{1, slope, slope, 1 / b}, logs[X].Row(i), tolerance, "log", dtype, b)
				slope = 1 / (1 + math.Sqrt(b))
				Close(t, []float64{0.5, slope, slope, 0.5 / math.Sqrt(b)}, roots[X].Row(i), tolerance, "sqrt", dtype, b)
			}
		}
	})
}

func TestBadMatrixSpoilsOnlyItself(t *testing.T) {
	bad := [][]float64{{math.NaN(), 0, 0, 1}, {1, 2, 2, 1}, {0, 1, 1, 0}, {math.Inf(1), 0, 0, 1}, {0, 0, 0, 0}}
	functions := func(in nodes) nodes {
		return nodes{manifold.Logm(in[0]), manifold.Sqrtm(in[0]), manifold.Cholesky(in[0])}
	}
	EverySolver(t, func(t *testing.T) {
		x := Seed(4).SPD(20, 2, 1)
		clean := Run(t, dtypes.Float32, functions, x)
		for i, matrix := range bad {
			copy(x.Row(i), matrix)
		}
		for f, y := range Run(t, dtypes.Float32, functions, x) {
			for i := range bad {
				assert.True(t, floats.HasNaN(y.Row(i)), "function %d of %v is %v", f, bad[i], y.Row(i))
			}
			Close(t, clean[f].Data[4*len(bad):], y.Data[4*len(bad):], 1e-6, "function", f)
		}
	})
}

func TestFloorIsRelativeAndHasNoSlope(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		x := device.Of([]float64{4e-20, 0, 0, -1e-36}, 2, 2)
		y, gradients := Differentiate(t, dtypes.Float64, Stateless(manifold.Logm))(Arrays{X: x}, device.Of([]float64{1, 1, 1, 1}, 2, 2))
		Close(t, []float64{math.Log(4e-20), 0, 0, math.Log(4e-20 * 0x1p-52)}, y.Data, 1e-14)
		across := 52 * math.Ln2 / 4e-20
		Close(t, []float64{1 / 4e-20, across, across, 0}, gradients[X].Data, 1e-12)
	})
}

func TestExtremeScalesInFloat32(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		for _, scale := range []float64{1e20, 1e-26} {
			for _, copies := range []int{1, 16} {
				x := device.Of(slices.Repeat([]float64{scale, scale / 2, scale / 2, scale}, copies), copies, 2, 2)
				y := Run(t, dtypes.Float32, func(in nodes) nodes { return nodes{manifold.Logm(in[0])} }, x)[0]
				assert.InEpsilon(t, 1.5*scale, math.Exp(y.Data[0]+y.Data[1]), 3e-5)
				assert.InEpsilon(t, 0.5*scale, math.Exp(y.Data[0]-y.Data[1]), 3e-5)
			}
		}
	})
}

func TestProperties(t *testing.T) {
	BothSolvers(t, func(t *testing.T) {
		for seed, n := range []int{2, 7, 20} {
			random := Seed(uint64(seed))
			x, p, mixing := random.SPD(12, n, 3), random.SPD(1, n, 1).Data, random.SPD(1, n, 1).Data
			mixing[1] += 0.2
			mixed := device.Zeros(x.Dims...)
			for i, matrix := range x.Rows() {
				copy(mixed.Row(i), Mix(mixing, matrix))
			}
			y := Run(t, dtypes.Float64, func(in nodes) nodes {
				tangent := func(metric manifold.Metric, theta float64, x, p *graph.Node) *graph.Node {
					return manifold.Geometry{Metric: metric, Theta: theta, Alpha: 1}.Log(x, manifold.Logm(p))
				}
				norm := func(v *graph.Node) *graph.Node { return graph.ReduceSum(graph.Square(manifold.Vech(v)), -1) }
				return nodes{
					manifold.Expm(manifold.Logm(in[0])), manifold.Unvech(manifold.Vech(in[0])),
					norm(tangent(manifold.AIM, 1, in[0], in[1])), norm(tangent(manifold.AIM, 1, in[2], in[3])),
					tangent(manifold.LEM, 1, in[0], in[1]), tangent(manifold.PEM, 1e-10, in[0], in[1]),
					tangent(manifold.LEM, 1, graph.SliceAxis(in[0], 0, graph.AxisElem(5)), in[1]),
				}
			}, x, device.Of(p, n, n), mixed, device.Of(Mix(mixing, p), n, n))
			Close(t, x.Data, y[0].Data, 1e-12, "exp after log")
			Close(t, x.Data, y[1].Data, 1e-15, "unvech after vech")
			Close(t, y[2].Data, y[3].Data, 1e-10, "AIM's congruence invariance")
			Close(t, y[4].Data, y[5].Data, 1e-9, "PEM tends to LEM")
			Close(t, y[4].Row(5), y[6].Data, 1e-12, "alone as in a batch")
		}
	})
}

func TestWrongShapeNamesTheSizes(t *testing.T) {
	_, err := graph.CallOnce(Backend(t), manifold.Logm, [][]float64{{1, 2, 3}, {4, 5, 6}})
	assert.ErrorContains(t, err, fmt.Sprint([]int{2, 3}))
}

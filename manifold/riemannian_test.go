package manifold_test

import (
	"math"
	"testing"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"
	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

var geometries = []manifold.Geometry{
	manifold.NewGeometry(manifold.LEM), manifold.NewGeometry(manifold.LCM), manifold.NewGeometry(manifold.BWM),
	{Metric: manifold.AIM, Alpha: 2, Beta: 0.3}, {Metric: manifold.PEM, Theta: -0.5, Alpha: 1}, {Metric: manifold.BWM, Theta: 0.3, Alpha: 1},
}

func TestIdentitiesOfEveryGeometry(t *testing.T) {
	random := testkit.Seed(1)
	// Two points broadcast against three.
	a, b := device.Of(random.SPD(2, 4, 0.4).Data, 2, 1, 4, 4), random.SPD(3, 4, 0.4)
	for _, g := range geometries {
		var names []string
		sides := testkit.Run(t, dtypes.Float64, func(in []*Node) (sides []*Node) {
			equal := func(name string, want, got *Node) {
				names, sides = append(names, name), append(sides, BroadcastToShape(ops.Like(want, got), got.Shape()), got)
			}
			a, b, share := in[0], in[1], ConstAs(in[0], 0.3)
			v, distance, onTheWay := g.LogMap(a, b), g.Distance(a, b), g.Geodesic(a, b, share)
			equal("exp undoes log", b, g.ExpMap(a, v))
			logP := manifold.Logm(ops.At(b, 0, 0))
			equal("Exp undoes Log", a, g.Exp(g.Log(a, logP), logP))
			equal("distance is symmetric", distance, g.Distance(b, a))
			equal("a geodesic has constant speed", MulScalar(distance, 0.7), g.Distance(onTheWay, b))
			equal("exp follows the geodesic", onTheWay, g.ExpMap(a, MulScalar(v, 0.3)))
			pair := ops.Broadcast("", a, b)
			equal("the mean of two is on the geodesic", onTheWay, g.Mean(Stack(pair, 2), ConstAs(a, []float64{7, 3}), 16))
			logs := g.LogMap(g.Mean(b, nil, 16), b)
			equal("the logs at the mean cancel", ops.At(logs, 0, 0), Neg(Add(ops.At(logs, 0, 1), ops.At(logs, 0, 2))))
			if g.Metric != manifold.BWM {
				equal("transport keeps a geodesic's velocity", Neg(g.LogMap(b, a)), g.Transport(a, b, v))
				w := MulScalar(ops.Like(in[2], a), 0.1)
				equal("transport keeps length", g.Distance(a, g.ExpMap(a, w)), g.Distance(b, g.ExpMap(b, g.Transport(a, b, w))))
				equal("Log's norm is the distance", Sqrt(ReduceSum(Square(g.Vech(g.Log(a, logP))), -1)), g.Distance(a, ops.At(b, 0, 0)))
			}
			return sides
		}, a, b, device.Of(testkit.Symmetrised(random.Normal(0.3, 1, 4, 4)).Data, 4, 4))
		for i, name := range names {
			testkit.Close(t, sides[2*i].Data, sides[2*i+1].Data, 1e-9, g, name)
		}
	}
}

func TestGeometryAgreesWithSPDLearn(t *testing.T) {
	for _, c := range testkit.Golden(t, "geometry.json") {
		g := manifold.NewGeometry(manifold.Metric(c.Text("metric")))
		got := testkit.Run(t, dtypes.Float64, func(in []*Node) []*Node {
			results := []*Node{g.Distance(in[0], in[1]), g.Geodesic(in[0], in[1], ConstAs(in[0], 0.3)), g.Mean(in[0], ConstAs(in[0], []float64{1, 2, 5}), 30)}
			if g.Metric == manifold.BWM {
				return results
			}
			return append(results, g.Transport(in[0], in[1], in[2]))
		}, c.Array("a"), c.Array("b"), c.Array("v"))
		for i, result := range got {
			key := []string{"distance", "geodesic", "mean", "transport"}[i]
			testkit.Close(t, c.Array(key).Data, result.Data, 1e-9, g, key)
		}
	}
}

func TestGradientsOfEveryGeometry(t *testing.T) {
	random := testkit.Seed(2)
	// The first point is the identity, whose eigenvalues are all equal.
	at := testkit.Arrays{testkit.X: device.Stack(nil, 1, 3), "/b": random.SPD(2, 3, 0.4), "/v": random.Normal(0.1, 3, 3), "/t": device.Of([]float64{0.3, 0.6}, 2)}
	for _, g := range geometries {
		testkit.CheckGradients(t, testkit.Differentiate(t, dtypes.Float64, func(scope *model.Scope, a *Node) *Node {
			value := func(name string) *Node {
				return scope.VariableWithShape(name, testkit.ShapeOf(at["/"+name])).NodeValue(a)
			}
			b, v, shares := value("b"), value("v"), value("t")
			sum := Add(Add(g.LogMap(a, b), g.ExpMap(b, v)), Add(g.Geodesic(a, b, shares), Mul(b, InsertAxes(g.Distance(a, b), -1, -1))))
			if g.Metric != manifold.BWM {
				sum = Add(sum, g.Transport(a, b, v))
			}
			return Add(sum, ops.Like(g.Mean(b, shares, 2), sum))
		}), at, 2, 3, 3)
	}
}

func TestTheMeanOfDispersedMatricesConverges(t *testing.T) {
	aim := manifold.NewGeometry(manifold.AIM)
	residual := testkit.Run(t, dtypes.Float64, func(in []*Node) []*Node {
		return []*Node{L2Norm(ReduceMean(aim.Log(in[0], manifold.Logm(aim.Mean(in[0], nil, 40))), 0))}
	}, testkit.Seed(3).SPD(6, 5, 4))[0].Data[0]
	assert.Less(t, residual, 1e-5)
}

func TestFunmHasTheGradientsOfItsInputAndItsVariables(t *testing.T) {
	random := testkit.Seed(4)
	x := device.Stack([][]float64{random.SPD(1, 3, 1).Data, random.WithSpectrum(2, 2, 0.5), random.WithSpectrum(1, 1+1e-9, 1+1e-5)}, 4, 3)
	at := testkit.Arrays{testkit.X: x, "/power": device.Of([]float64{0.7})}
	testkit.BothSolvers(t, func(t *testing.T) {
		learned := testkit.Differentiate(t, dtypes.Float64, func(scope *model.Scope, x *Node) *Node {
			p := scope.VariableWithShape("power", testkit.ShapeOf(at["/power"])).NodeValue(x)
			power := func(values, p *Node) *Node { return Exp(Mul(Log(values), p)) }
			return manifold.Funm(x, func(v *Node) *Node { return power(v, p) }, func(v *Node) *Node { return Mul(p, power(v, MinusOne(p))) })
		})
		testkit.CheckGradients(t, learned, at, 4, 3, 3)
		cotangent := random.Normal(1, 4, 3, 3)
		want, wantGradients := testkit.Differentiate(t, dtypes.Float64, testkit.Stateless(func(x *Node) *Node { return manifold.Powm(x, 0.7) }))(at, cotangent)
		got, gradients := learned(at, cotangent)
		testkit.Close(t, want.Data, got.Data, 1e-13)
		testkit.Close(t, wantGradients[testkit.X].Data, gradients[testkit.X].Data, 1e-10)
	})
}

func TestAMatrixWithNoGradientGivesNone(t *testing.T) {
	x := device.Stack([][]float64{make([]float64, 9), testkit.Diagonal(1, math.NaN(), 1).Data, testkit.Diagonal(1, -1, 1).Data}, 9, 3)
	cotangent := testkit.Seed(1).Normal(1, 9, 3, 3)
	clear(cotangent.Data[:27])
	testkit.EverySolver(t, func(t *testing.T) {
		for name, f := range map[string]func(*Node) *Node{"Logm": manifold.Logm, "Sqrtm": manifold.Sqrtm, "Cholesky": manifold.Cholesky} {
			_, gradients := testkit.Differentiate(t, dtypes.Float64, testkit.Stateless(f))(testkit.Arrays{testkit.X: x}, cotangent)
			assert.Equal(t, make([]float64, 27), gradients[testkit.X].Data[:27], name)
		}
	})
}

func TestGeometrySaysWhatIsNotDefined(t *testing.T) {
	g := NewGraph(testkit.Backend(t), "mistakes")
	of := func(dims ...int) *Node { return Zeros(g, testkit.ShapeOf(device.Zeros(dims...))) }
	bwm := manifold.NewGeometry(manifold.BWM)
	assert.ErrorContains(t, exceptions.TryCatch[error](func() { bwm.Transport(of(2, 2), of(2, 2), of(2, 2)) }), "closed form")
	assert.ErrorContains(t, exceptions.TryCatch[error](func() { bwm.Distance(of(3, 2, 2), of(4, 2, 2)) }), "equal or 1")
}

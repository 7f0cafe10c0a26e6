package solver_test

import (
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// roughProducts rounds what it multiplies to the ten bits of TF32.
type roughProducts struct{ solver.Gonum }

func (r roughProducts) Decompose(x, frame *graph.Node) (values, basis *graph.Node) {
	rounded := func(x *graph.Node) *graph.Node {
		return graph.ConvertDType(graph.ConvertDType(x, dtypes.Float16), x.DType())
	}
	return r.Gonum.Decompose(rounded(x), rounded(frame))
}

func TestTheSelfCheckSeesRoughProductsAndWrongEigenvectors(t *testing.T) {
	transposed := solver.Portable{Eigen: func(x *graph.Node) (*graph.Node, *graph.Node) {
		values, basis := solver.Gonum{}.Decompose(x, nil)
		return values, graph.Transpose(basis, 1, 2)
	}}
	for _, n := range []int{1, 3, 22, 128} {
		require.NoError(t, solver.SelfCheck(Named(t, "go"), solver.Gonum{}, dtypes.Float32, n))
		assert.Error(t, solver.SelfCheck(Named(t, "go"), roughProducts{solver.Gonum{}}, dtypes.Float32, n), n)
		if n > 1 {
			assert.Error(t, solver.SelfCheck(Named(t, "go"), transposed, dtypes.Float32, n), n)
		}
	}
}

func TestThePortableSolverSaysOnceWhyItRuns(t *testing.T) {
	var notices []string
	defer message.Listen(func(text string) { notices = append(notices, text) })()
	for _, kernel := range []string{"native", "portable", "portable"} {
		t.Setenv(solver.KernelVariable, kernel)
		Run(t, dtypes.Float64, func(in []*graph.Node) []*graph.Node { return []*graph.Node{manifold.Cholesky(in[0])} }, device.Identity(2))
		assert.Len(t, notices, strings.Count(kernel, "portable"))
	}
	assert.Contains(t, notices[0], "because SPDRMLR_KERNEL asks for it")
}

func TestEveryProductOfTheLayersAsksForFullPrecision(t *testing.T) {
	for _, s := range []solver.Solver{solver.CUDA, solver.Portable{}} {
		solver.Use(t, s)
		g, scope := graph.NewGraph(Named(t, "cpu"), "forward"), model.NewStore().RootScope()
		x := layers.Covariance(graph.Parameter(g, "x", shapes.Make(dtypes.Float32, 8, 5, 20)))
		x = layers.NewDomainBatchNorm(scope, layers.BiMap(scope, x, 4), graph.Const(g, int32(0)), 2).Adapt(true).Done()
		var outputs []*graph.Node
		for _, metric := range []manifold.Metric{manifold.LEM, manifold.AIM, manifold.PEM, manifold.LCM, manifold.BWM} {
			outputs = append(outputs, layers.NewSPDRMLR(scope.In("shared%s", metric), x, 2).Metric(metric).Done(),
				layers.NewPerClassRMLR(scope.In("own%s", metric), x, 2).Metric(metric).Done())
		}
		text, err := xlahook.Program(outputs...)
		require.NoError(t, err)
		assert.Greater(t, strings.Count(string(text), "stablehlo.dot_general"), 50)
		assert.Zero(t, strings.Count(string(text), "precision DEFAULT"), s)
	}
}

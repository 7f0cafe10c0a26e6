package manifold_test

import (
	"math"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func TestDistance(t *testing.T) {
	BothSolvers(t, func(t *testing.T) {
		for _, dims := range [][]int{{3, 3}, {2, 3, 3}} {
			distance := Differentiate(t, dtypes.Float64, func(scope *model.Scope, x *graph.Node) *graph.Node {
				shape := x.Shape().Clone()
				shape.Dimensions = dims
				return manifold.NewGeometry(manifold.AIM).Distance(x, scope.VariableWithShape("b", shape).NodeValue(x))
			})
			x, ones := Seed(6).SPD(2, 3, 2), device.Of([]float64{1, 1}, 2)
			b := device.Of(x.Data[:len(device.Zeros(dims...).Data)], dims...)
			y, gradients := distance(Arrays{X: x, "/b": b}, ones)
			assert.Zero(t, y.Data[0])
			assert.Equal(t, make([]float64, 9), gradients[X].Row(0))

			b = device.Of(Seed(7).SPD(2, 3, 1).Data[:len(b.Data)], dims...)
			CheckGradients(t, distance, Arrays{X: x, "/b": b}, 2)
			for i := range x.Data {
				x.Data[i] = math.E * b.Data[i%len(b.Data)]
			}
			y, _ = distance(Arrays{X: x, "/b": b}, ones)
			Close(t, []float64{math.Sqrt(3), math.Sqrt(3)}, y.Data, 1e-12)
		}
	})
}

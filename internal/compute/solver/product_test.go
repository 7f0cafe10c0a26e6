package solver_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestProductsAgreeWithXLA(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		random := Seed(1)
		for i, size := range [][3]int{{1, 1, 1}, {513, 3, 2}, {37, 484, 4}, {1031, 7, 53}, {19, 16, 32}, {514, 5, 7}, {7, 65, 13}, {6, 131, 11}} {
			dtype := []dtypes.DType{dtypes.Float32, dtypes.Float64}[i%2]
			results := Run(t, dtype, func(in []*graph.Node) (results []*graph.Node) {
				for _, y := range []*graph.Node{ops.Times(in[0], in[1]), solver.Times(in[0], in[1]), solver.Inner(in[0], ops.T(in[1]))} {
					results = append(append(results, y), graph.Gradient(graph.ReduceAllSum(graph.Mul(y, in[2])), in[0], in[1])...)
				}
				return results
			}, random.Normal(1, size[0], size[1]), random.Normal(1, size[1], size[2]), random.Normal(1, size[0], size[2]))
			for k := range 6 {
				Close(t, results[k%3].Data, results[3+k].Data, 50*ops.Epsilon(dtype), size, k)
			}
		}
	})
}

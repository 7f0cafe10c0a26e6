package solver_test

import (
	"fmt"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// BenchmarkKernel times one call, with the data on the device. SPDRMLR_KERNEL chooses the solver.
func BenchmarkKernel(b *testing.B) {
	for _, kernel := range []struct {
		name  string
		build func(x *graph.Node) *graph.Node
	}{
		{"eigenvalues", solver.Eigenvalues},
		{"log", manifold.Logm},
		{"log and gradient", func(x *graph.Node) *graph.Node {
			return graph.Gradient(graph.ReduceAllSum(graph.Mul(manifold.Logm(x), graph.StopGradient(x))), x)[0]
		}},
		{"cholesky", manifold.Cholesky},
	} {
		for _, size := range [][2]int{{256, 8}, {256, 22}, {64, 64}, {32, 128}, {8, 400}} {
			for _, dtype := range []dtypes.DType{dtypes.Float32, dtypes.Float64} {
				b.Run(fmt.Sprintf("%s,%dx%d,%s", kernel.name, size[0], size[1], dtype), func(b *testing.B) {
					be, batch, n := testkit.Backend(b), size[0], size[1]
					x, err := testkit.Matrices(testkit.Seed(1).Gaussian(batch, n, 2*n)).Tensor(be, 0, dtype)
					require.NoError(b, err)
					exec := graph.MustNewExec(be, kernel.build)
					defer exec.Finalize()
					device.Free(exec.MustCall(x)...)
					for b.Loop() {
						device.Free(exec.MustCall(x)...)
					}
					b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*batch), "µs/matrix")
				})
			}
		}
	}
}

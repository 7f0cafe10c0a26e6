package riemann

import (
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestKernelsCalledDirectlyGiveTheVectorsOfAGraph(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {700, 5}, {19, 14}, {3, 50}} {
		count, n, random := size[0], size[1], testkit.Seed(1)
		matrices, frame := random.SPD(count, n, 1).Rows(), random.NearIdentity(n, 0.05).Data
		vectors := func(kernel string, dtype dtypes.DType) []float64 {
			t.Setenv(solver.KernelVariable, kernel)
			env := device.Env{Context: t.Context(), Target: device.Target{Backend: testkit.Backend(t), DType: dtype, Devices: 1}}
			found, err := Logarithms(env, matrices, frame)
			require.NoError(t, err)
			return slices.Concat(found...)
		}
		want := vectors("portable", dtypes.Float64)
		for _, kernel := range solver.Kernels()[1:] {
			assert.InDeltaSlice(t, want, vectors(kernel, dtypes.Float64), 1e-10)
			assert.InDeltaSlice(t, want, vectors(kernel, dtypes.Float32), 1e-4)
		}
	}
}

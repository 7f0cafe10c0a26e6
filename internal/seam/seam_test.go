package seam_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/internal/seam"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

// If an upgrade of GoMLX or go-xla broke the seam, everything would still work, slowly, on the portable solver.
func TestTheNativeSolverIsReached(t *testing.T) {
	t.Setenv(solver.KernelVariable, "")
	be := testkit.Backend(t)
	platform, path := seam.Plugin(be)
	assert.Equal(t, testkit.BackendName(), platform)
	assert.FileExists(t, path)

	info, err := backend.Describe(be, dtypes.Float64, 4)
	assert.NoError(t, err)
	assert.Equal(t, platform != "tpu", info.Kernel == "native", info.WhyPortable)

	_, err = graph.CallOnce(be, func(x *graph.Node) *graph.Node {
		return seam.Target{Name: "no_such_target", APIVersion: 4}.Call([]shapes.Shape{x.Shape()}, x)[0]
	}, []float32{1})
	assert.ErrorContains(t, err, "no_such_target", "the call did not reach XLA")
}

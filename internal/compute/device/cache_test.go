package device_test

import (
	"runtime"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

type counted struct{ open *int }

func (c counted) Close() { *c.open-- }

// crowd asks for far more than is kept, and returns how many of those stay open.
func crowd(t *testing.T, target device.Target) (open int) {
	for key := range 1000 {
		_, giveBack := device.Keep(target, func() counted { open++; return counted{&open} }, t.Name(), key)
		giveBack()
	}
	return open
}

func TestWhatIsKeptIsBoundedAndNeverClosedInUse(t *testing.T) {
	target, open := device.Target{Backend: testkit.Backend(t), DType: dtypes.Float64, Devices: 1}, 0
	create := func() counted { open++; return counted{&open} }
	_, first := device.Keep(target, create, "in use")
	_, second := device.Keep(target, create, "in use")
	first()
	assert.LessOrEqual(t, crowd(t, target), 128)
	assert.Equal(t, 1, open)
	second()
}

func TestAFinalisedBackendsGraphsAreLetGo(t *testing.T) {
	be, err := backend.Open(testkit.BackendName())
	require.NoError(t, err)
	double := func(_ *model.Scope, in []*graph.Node) []*graph.Node { return []*graph.Node{graph.Add(in[0], in[0])} }
	program, giveBack := device.Target{Backend: be, DType: dtypes.Float64, Devices: 1}.Borrow(double, "double")
	outputs, err := program.Run(nil, device.Of([]float64{2}))
	require.NoError(t, err)
	assert.Equal(t, []float64{4}, outputs[0].Data)
	giveBack()
	be.Finalize()

	assert.Positive(t, crowd(t, device.Target{Backend: testkit.Backend(t), DType: dtypes.Float64, Devices: 1}))
	runtime.GC() // which would crash here, if their finalisers needed the backend
	runtime.GC()
}

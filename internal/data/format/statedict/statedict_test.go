package statedict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/statedict"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

var arrays = statedict.Arrays{"weight": device.Of([]float64{1, -2, 3, 0.1, 5, 6}, 2, 3), "scalar": {Data: []float64{7}}}

func TestBothFormatsReadBackWhatWasWritten(t *testing.T) {
	for _, name := range []string{"w.pt", "w.safetensors"} {
		data, err := statedict.EncodeFor(name, arrays)
		require.NoError(t, err)
		got, err := statedict.Read(testkit.WriteFile(t, name, data))
		require.NoError(t, err)
		assert.Equal(t, arrays, got, name)
		_, err = statedict.Read(testkit.WriteFile(t, name, data[:len(data)-1]))
		assert.ErrorContains(t, err, "cannot read the weights", name)
	}
}

func TestMetadataIsKept(t *testing.T) {
	want := map[string]string{"format": "3"}
	data, err := statedict.EncodeSafetensors(arrays, want)
	require.NoError(t, err)
	got, err := statedict.Metadata(testkit.WriteFile(t, "w", data))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAFileThatPyTorchWroteIsRead(t *testing.T) {
	got, err := statedict.Read(testkit.Testdata("golden", "torch", "aim.pt"))
	require.NoError(t, err)
	require.NotEmpty(t, got)
	for name, array := range got {
		assert.Len(t, array.Data, int(format.Count(array.Dims)), name)
	}
}

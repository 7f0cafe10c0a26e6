package continuous_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/continuous"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestTheLongerAxisIsTime(t *testing.T) {
	want := [][]float64{{4, 5, 6}, {1, 2, 3}}
	for _, x := range []device.Array{device.Of([]float64{1, 2, 3, 4, 5, 6}, 2, 3), device.Of([]float64{1, 4, 2, 5, 3, 6}, 3, 2)} {
		r, err := continuous.OfArray("npz", format.Array{Dims: x.Dims, Real: x.Data}, nil, 2)
		require.NoError(t, err)
		assert.Equal(t, want, samplesOf(t, r, 1, 0))
		assert.InDelta(t, 1.5, r.Seconds(), 0)

		data := testkit.Npy(x)
		header, err := npy.ReadHeader(bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		r, err = continuous.OfNpy(testkit.WriteFile(t, "x.npy", data), header, 2)
		require.NoError(t, err)
		assert.Equal(t, want, samplesOf(t, r, 1, 0))
	}
}

func TestExtraArraysBecomeTheLastChannels(t *testing.T) {
	x, codes := format.Array{Dims: []int{1, 3}, Real: []float64{1, 2, 3}}, format.Array{Real: []float64{0, 7, 0}}
	r, err := continuous.OfArray("npz", x, []format.Array{codes}, 1)
	require.NoError(t, err)
	assert.Equal(t, [][]float64{x.Real, codes.Real}, samplesOf(t, r, 0, 1))
}

func TestComplexSamplesAreRefused(t *testing.T) {
	_, err := continuous.OfArray("npz", format.Array{Dims: []int{1, 1}, Real: []float64{1}, Imag: []float64{1}}, nil, 1)
	assert.ErrorContains(t, err, "real numbers")
}

func samplesOf(t *testing.T, r *recording.Recording, channels ...int) [][]float64 {
	all := make([][]float64, len(channels))
	require.NoError(t, r.Read(channels, func(p recording.Piece) error {
		for i := range all {
			all[i] = append(all[i], p.Samples[i]...)
		}
		return nil
	}))
	return all
}

package brainvision_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/brainvision"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

var source = &dataset.Recording{
	Rate: 100, Channels: []string{"C3", "C4"}, Samples: [][]float64{{1, -2, 3}, {4, 5, -6}},
	Events: []dataset.Event{{Name: "S  1", Time: 0.01}},
}

func open(path string) (r *recording.Recording, err error) {
	err = format.WithFile(path, func(file *io.SectionReader) error {
		r, err = brainvision.Open(path, file)
		return err
	})
	return r, err
}

func TestEveryOrientationAndNumberTypeGivesTheSameSamples(t *testing.T) {
	for _, orientation := range []string{"MULTIPLEXED", "VECTORIZED"} {
		for _, numbers := range []string{"INT_16", "INT_32", "IEEE_FLOAT_32"} {
			r, err := open(testkit.WriteBrainVision(t, source, orientation, numbers, ""))
			require.NoError(t, err)
			got := samplesOf(t, r, 1, 0)
			assert.InDeltaSlice(t, slices.Concat(source.Samples...), slices.Concat(got[1], got[0]), 1e-9)
			assert.Equal(t, recording.Channel{Name: "C3", Unit: "µV", Rate: 100}, r.Channels[0])
			assert.Contains(t, r.Spans, recording.Span{Name: "Stimulus/S  1", Time: 0.01, Duration: 0.01})
		}
	}
}

func TestTheHeaderAndTheSamplesBelongTogether(t *testing.T) {
	header := testkit.WriteBrainVision(t, source, "MULTIPLEXED", "INT_16", "")
	data := strings.TrimSuffix(header, "vhdr") + "eeg"
	assert.Equal(t, header, brainvision.HeaderOf(data))
	require.NoError(t, os.Remove(data))
	_, err := open(header)
	assert.ErrorContains(t, err, "which is missing")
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

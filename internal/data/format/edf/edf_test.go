package edf_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/data/format/edf"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func twoSeconds() testkit.EDF {
	return testkit.EDF{
		Variant: "EDF+C", Events: []dataset.Event{{Name: "ferm\xe9", Time: 0.5}},
		Signals: []testkit.Signal{{Label: "C3", Unit: "\xb5V", Rate: 2, Samples: []float64{1, -2, 3.5, -4}}},
	}
}

func open(t *testing.T, data []byte) *recording.Recording {
	require.True(t, edf.Is(sectionOf(string(data))))
	r, err := edf.Open(testkit.WriteFile(t, "a.edf", data), sectionOf(string(data)))
	require.NoError(t, err)
	return r
}

func TestSamplesAndAnnotationsAreReadFromEDFAndBDF(t *testing.T) {
	for _, isBDF := range []bool{false, true} {
		file := twoSeconds()
		file.IsBDF = isBDF
		r := open(t, file.Bytes())
		assert.Equal(t, []string{"C3"}, r.Names())
		assert.Equal(t, "µV", r.Channels[0].Unit)
		assert.Equal(t, []recording.Span{{Name: "fermé", Time: 0.5, Duration: 0.5}}, r.Spans)
		assert.InDeltaSlice(t, file.Signals[0].Samples, testkit.SamplesOf(t, r, 0)[0], 1e-9)
	}
}

func TestOnlyADiscontinuousFileHasGaps(t *testing.T) {
	file := twoSeconds()
	file.Stamps = []float64{0, 5}
	assert.Equal(t, []recording.Segment{{Seconds: 2}}, open(t, file.Bytes()).Segments)
	file.Variant = "EDF+D"
	assert.Equal(t, []recording.Segment{{Seconds: 1}, {Start: 5, Seconds: 1}}, open(t, file.Bytes()).Segments)
}

func TestALastRecordThatIsCutShortIsLeftOut(t *testing.T) {
	data := twoSeconds().Bytes()
	r := open(t, data[:len(data)-1])
	assert.Len(t, testkit.SamplesOf(t, r, 0)[0], 2)
	testkit.WarnedOnce(t, r.Warnings, "cut short")
}

func TestTextThatStartsWithAZeroIsNotEDF(t *testing.T) {
	assert.False(t, edf.Is(sectionOf(strings.Repeat("0       1\n", 40))))
}

func sectionOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

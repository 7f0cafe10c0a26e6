package samples_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/data/format/samples"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func open(t *testing.T, content string) *recording.Recording {
	head, err := samples.ReadHead(sectionOf(content))
	require.NoError(t, err)
	r, err := samples.Open(testkit.WriteFile(t, "a.csv", []byte(content)), head)
	require.NoError(t, err)
	return r
}

func TestTheLinesAboveTheSamplesGiveNamesUnitsAndRate(t *testing.T) {
	for _, content := range []string{
		"% Sample Rate = 250 Hz\nC3 (uV),C4 (uV)\n1.5,2\n3,4.5\n5,6\n",
		"fs: 250\r\nC3;C4\r\nuV;uV\r\n1,5;2\r\n3;4,5\r\n5;6\r\n",
	} {
		r := open(t, content)
		assert.Equal(t, []recording.Channel{{Name: "C3", Unit: "uV", Rate: 250}, {Name: "C4", Unit: "uV", Rate: 250}}, r.Channels)
		assert.Equal(t, [][]float64{{1.5, 3, 5}, {2, 4.5, 6}}, testkit.SamplesOf(t, r, 0, 1))
	}
}

func TestOnlyTheLastRowMayBeCutShort(t *testing.T) {
	rows := strings.Repeat("1.5,2.5,3.5\n", 8)
	r := open(t, rows+"1.5")
	assert.Len(t, testkit.SamplesOf(t, r, 2)[0], 8)
	testkit.WarnedOnce(t, r.Warnings, "last line, 9, is cut short")
	err := open(t, rows+"1.5\n1.5,2.5,3.5\n").Read([]int{0}, func(recording.Piece) error { return nil })
	assert.ErrorContains(t, err, "line 9 has too few columns")
}

func TestTextWithoutNumbersIsRefused(t *testing.T) {
	_, err := samples.ReadHead(sectionOf("a,b\nc,d\n"))
	assert.ErrorContains(t, err, "no rows of numbers")
}

func sectionOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

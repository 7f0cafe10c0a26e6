package table_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
)

func read(content string) (*table.Table, error) {
	return table.Read(sectionOf(content), &format.Budget{Limit: 1e6}, true)
}

func TestSeparatorsEncodingsAndTitlesDoNotChangeTheCells(t *testing.T) {
	const clean = "label,a,b\nx,1,2\ny,3,4\n"
	for _, content := range []string{
		clean, "\uFEFF" + clean, "A title\n# a comment\n" + clean, strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, ",", ";"), strings.ReplaceAll(clean, ",", "\t"), strings.ReplaceAll(clean, ",", "  "),
		"\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00", // UTF-16
	} {
		got, err := read(content)
		require.NoError(t, err, content)
		require.NoError(t, got.TakeHeader(got.FindHeader([]string{"label"})))
		assert.Equal(t, []string{"label", "a", "b"}, got.Header, content)
		assert.Equal(t, [][]string{{"x", "1", "2"}, {"y", "3", "4"}}, got.Rows, content)
	}
}

func TestAQuotedCellMayHaveSeparatorsQuotesAndLineBreaks(t *testing.T) {
	got, err := read("a,b\n\"x, \"\"y\"\"\n\nz\",1\nw,2\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "x, \"y\"\n\nz", "w"}, got.Cells(0))
	assert.Equal(t, []int{1, 2, 5}, got.Lines)
}

func TestDamagedTablesAreRefusedWithTheLine(t *testing.T) {
	for content, phrase := range map[string]string{
		"a,b\n1,2\n\"3,4\n5,6\n": "record on line 3",
		"a,b\n1,2\n3\",4\n5,6\n": "on line 3",
		"a,b\n1,2\n3,4,5\n6,7\n": "line 3 has 3 columns",
		"a,b\nx,2\nTotal,2\n":    "line 3 is a row of totals",
		"a,b\n\xe9,2\n":          "line 2 is not in the UTF-8",
	} {
		_, err := read(content)
		assert.ErrorContains(t, err, phrase, content)
	}
}

func TestReadLinesTakesAStrayQuoteAsText(t *testing.T) {
	got, err := table.ReadLines(sectionOf("onset\tlabel\n1\t\"open\n2\tn/a\n"), "onset")
	require.NoError(t, err)
	assert.Equal(t, []string{`"open`, ""}, got.Named("label"))
}

func TestLabelsStayAsWrittenUnlessPrintedAsFloats(t *testing.T) {
	for cell, want := range map[string]string{"769.0": "769", "7.690000e+02": "769", "0027018": "0027018", "1.10": "1.10", "NaN": ""} {
		assert.Equal(t, want, table.Name(cell))
	}
}

func sectionOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

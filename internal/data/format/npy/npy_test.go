package npy_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func read(content string) (format.Array, error) {
	return npy.Read(sectionOf(content), &format.Budget{Limit: 1e6})
}

func TestEveryLayoutGivesTheSameArray(t *testing.T) {
	want, err := read(fixture(t, "same/plain.npy"))
	require.NoError(t, err)
	assert.Equal(t, []int{12, 4, 4}, want.Dims)
	for _, name := range []string{"fortran", "big_endian", "version3"} {
		got, err := read(fixture(t, "same/"+name+".npy"))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestLabelsAreReadFromEveryKindOfArchive(t *testing.T) {
	for _, name := range []string{"plain", "compressed", "unnamed", "objects", "scalars", "strings"} {
		c, err := npy.Archive(sectionOf(fixture(t, "same/"+name+".npz")), &format.Budget{Limit: 1e6})
		require.NoError(t, err, name)
		labels, err := c.Entries[1].Load()
		require.NoError(t, err, name)
		assert.Equal(t, slices.Repeat([]string{"769", "770"}, 6), labels.Words(), name)
	}
}

func TestShortPickledAndOversizedArraysAreRefused(t *testing.T) {
	whole := fixture(t, "same/plain.npy")
	_, err := read(whole[:len(whole)-1])
	assert.ErrorIs(t, err, format.ErrTruncated)
	_, err = read(fixture(t, "odd/pickled.npy"))
	assert.ErrorContains(t, err, "pickled Python objects")
	c, err := npy.Archive(sectionOf(fixture(t, "odd/inflates.npz")), &format.Budget{Limit: 1e6})
	require.NoError(t, err)
	_, err = c.Entries[0].Load()
	assert.ErrorContains(t, err, "past the limit")
}

func sectionOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile(testkit.Testdata("formats", name))
	require.NoError(t, err)
	return string(data)
}

package matlab_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/matlab"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func variables(content string) (format.Container, error) {
	return matlab.Variables(sectionOf(content), &format.Budget{Limit: 1e6})
}

func load(t *testing.T, name, key string) format.Array {
	c, err := variables(fixture(t, name))
	require.NoError(t, err)
	at := slices.IndexFunc(c.Entries, func(e format.Entry) bool { return e.Key == key })
	require.GreaterOrEqual(t, at, 0, c.String())
	a, err := c.Entries[at].Load()
	require.NoError(t, err)
	return a
}

func TestArraysMatchNumPys(t *testing.T) {
	want, err := npy.Read(sectionOf(fixture(t, "same/plain.npy")), &format.Budget{Limit: 1e6})
	require.NoError(t, err)
	for name, key := range map[string]string{"v5": "X", "v7": "covs", "struct": "study.covs"} {
		assert.Equal(t, want, load(t, "same/"+name+".mat", key).Permuted(2, 0, 1), name)
	}
	assert.Equal(t, []float64{0, 0.5, -0.5, 0}, load(t, "odd/complex.mat", "X").Imag)
}

func TestCellsBecomeTextOrListsOfArrays(t *testing.T) {
	assert.Equal(t, []string{"C3", "Cz", "C4", "Pz"}, load(t, "same/fieldtrip.mat", "data.label").Text)
	trials := load(t, "same/fieldtrip.mat", "data.trial").Items
	require.Len(t, trials, 12)
	assert.Equal(t, []int{4, 48}, trials[1].Dims)
}

func TestDeepAndOversizedFilesAreRefused(t *testing.T) {
	for name, phrase := range map[string]string{"deep": "nest deeper", "inflates": "past the limit"} {
		_, err := variables(fixture(t, "odd/"+name+".mat"))
		assert.ErrorContains(t, err, phrase)
	}
}

func TestAFileCutInsideAVariableIsRefused(t *testing.T) {
	for _, name := range []string{"odd/one.mat", "same/struct.mat"} {
		whole := fixture(t, name)
		for length := range len(whole) {
			_, err := variables(whole[:length])
			require.ErrorIs(t, err, format.ErrTruncated, "%s at %d", name, length)
		}
	}
}

func TestADamagedByteNeverPanics(t *testing.T) {
	for _, name := range []string{"same/v5.mat", "same/eeglab.mat", "odd/complex.mat"} {
		whole := fixture(t, name)
		for at := 128; at < min(320, len(whole)); at++ { // These bytes have the tags, dimensions and field names.
			for _, damage := range []string{"\x00", "\x01", "\xff"} {
				require.NotPanics(t, func() { _, _ = variables(whole[:at] + damage + whole[at+1:]) }, "%s at %d", name, at)
			}
		}
	}
}

func sectionOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile(testkit.Testdata("formats", name))
	require.NoError(t, err)
	return string(data)
}

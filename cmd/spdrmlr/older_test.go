package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

// Each line of predictions.csv is a model, a data file, and a line that the release's predict printed for them.
func TestReleasedModelsPredictAsTheyDid(t *testing.T) {
	want := map[[2]string][][]string{}
	for line := range strings.Lines(string(testkit.ReadFile(t, testkit.Testdata("models", "predictions.csv")))) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		want[[2]string(cells)] = append(want[[2]string(cells)], cells[2:])
	}
	require.NotEmpty(t, want)
	for files, rows := range want {
		sameAnswers(t, rows, table(t, "predict", testkit.Testdata("models", files[0]), same(files[1])), 1e-9, files)
	}
}

package main

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

// writeClinic returns the matrices' file, and a table of the people in another order.
func writeClinic(t *testing.T, set *dataset.Set) (data, people string) {
	lines := []string{"participant_id\tAge\tsite"}
	for row, id := range slices.Backward(set.Groups) {
		lines = append(lines, fmt.Sprint(id, "\t", set.Covariates["age"][row], "\t", set.Covariates["site"][row]))
	}
	keys := testkit.Keys{"X": testkit.Matrices(set), "y": set.Labels, "participant_id": set.Groups}
	if set.Channels != nil {
		keys["channels"] = set.Channels
	}
	return testkit.WriteNpz(t, keys), testkit.WriteFile(t, "participants.tsv", []byte(strings.Join(lines, "\n")))
}

func readCSV(t *testing.T, path string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(string(testkit.ReadFile(t, path)))).ReadAll()
	require.NoError(t, err, path)
	return rows
}

func TestACohortForAPaper(t *testing.T) {
	set, folder := testkit.Seed(1).Clinic(1.3), t.TempDir()
	set.Labels = lists.Map(set.Labels, strings.NewReplacer("patient", "=1+1</svg>&").Replace)
	set.Channels = []string{"@SUM(A1)", "<b>", "c", "d", "e", "f"}
	data, people := writeClinic(t, set)
	page, held, figures := filepath.Join(folder, "page.html"), filepath.Join(folder, "held.csv"), filepath.Join(folder, "new", "figures")
	args := quickly("cv", data, "--covariates", people, "--confounds", "age,site", "--fixed-reference", "--figures", figures)
	result := object(t, append(args, "--baselines", "--permutations", "19", "--report", page, "--predictions", held)...)
	assert.Greater(t, result["accuracy"], 0.9)
	assert.InDelta(t, 0.85, result["confounds_only"].(map[string]any)["accuracy"], 0.03)
	assert.Len(t, result["baselines"], 2)
	assert.Equal(t, "@SUM(A1)", result["patterns"].([]any)[0].(map[string]any)["strongest"].(map[string]any)["peak"])

	rows := readCSV(t, held)
	assert.Equal(t, []string{"id", "group", "fold", "true", "predicted", "probability_=1+1</svg>&", "probability_control"}, rows[0])
	assert.Equal(t, set.Groups, lists.Column(rows[1:], 0))
	assert.Contains(t, lists.Column(rows, 3), "'=1+1</svg>&")

	text := string(testkit.ReadFile(t, page))
	for _, title := range []string{"ROC curve", "Reliability", "Permutations", "confounds only", "Wilcoxon"} {
		assert.Contains(t, text, title)
	}
	assert.NotContains(t, text, "Scores by group")
	assert.Contains(t, text[strings.LastIndex(text, "<h2>"):], "19 permutations")
	drawings, _ := filepath.Glob(filepath.Join(figures, "*.svg"))
	assert.Len(t, drawings, strings.Count(text, "<svg"))
	for _, path := range drawings {
		assert.NoError(t, xml.Unmarshal(testkit.ReadFile(t, path), new(struct{})), path)
		for _, cell := range slices.Concat(readCSV(t, strings.TrimSuffix(path, "svg")+"csv")...) {
			assert.NotRegexp(t, "^[=@]", cell, path)
		}
	}

	kept := filepath.Join(figures, "roc copy.svg")
	require.NoError(t, os.Link(filepath.Join(figures, "roc.svg"), kept))
	spdrmlr(t, append(args, "--predictions", held)...)
	assert.FileExists(t, kept)
	assert.NoFileExists(t, filepath.Join(figures, "permutations.svg"), "which was of another run")

	require.NoError(t, os.WriteFile(filepath.Join(folder, "roc.csv"), []byte("mine"), 0o644))
	for _, risky := range [][]string{{"--figures", folder}, {"--figures", held}, {"--predictions", people}, {"--predictions", page}} {
		_, stderr, err := attempt(t.Context(), "", slices.Concat(args, risky)...)
		assert.ErrorContains(t, err, risky[0])
		assert.NotContains(t, stderr, "cross-validating")
	}
}

func TestFoldsByPersonAndRecentringBySite(t *testing.T) {
	data, people := writeClinic(t, testkit.Seed(1).Clinic(1))
	result := object(t, quickly("cv", data, "--covariates", people, "--recenter-by", "site")...)
	assert.InDelta(t, 80, result["recentred_matrices"], 0)
	assert.Len(t, result["groups"], 80)
	assert.Less(t, result["accuracy"], 0.65)
}

func TestNoiseGetsNoPatterns(t *testing.T) {
	data, people := writeClinic(t, testkit.Seed(1).Clinic(1))
	figures, model := t.TempDir(), filepath.Join(t.TempDir(), "model")
	flags := quickly("--covariates", people, "--confounds", "site", "--fixed-reference", "--figures", figures)
	result := object(t, append([]string{"cv", data}, flags...)...)
	assert.Equal(t, []any{}, result["patterns"])
	assert.Contains(t, result["patterns_withheld"], "includes chance")
	spdrmlr(t, append([]string{"train", data, "--out", model}, flags...)...)
	drawn, _ := filepath.Glob(filepath.Join(figures, "pattern*"))
	assert.Empty(t, drawn, "though the training rows score above chance")
}

func TestEveryPredictionTakesTheConfounds(t *testing.T) {
	set, model := testkit.Seed(1).Clinic(1.3), filepath.Join(t.TempDir(), "model")
	data, people := writeClinic(t, set)
	spdrmlr(t, quickly("train", data, "--covariates", people, "--confounds", "age,site", "--out", model)...)
	_, _, err := attempt(t.Context(), "", "predict", model, data)
	assert.ErrorContains(t, err, "--covariates FILE")
	want := table(t, "predict", model, data, "--covariates", people)[1]

	line := map[string]any{"matrix": slices.Collect(slices.Chunk(set.Matrices[0], set.Size))}
	bare, _ := json.Marshal(line)
	line["confounds"] = map[string]any{"age": json.Number(set.Covariates["age"][0]), "site": set.Covariates["site"][0]}
	whole, _ := json.Marshal(line)
	stdout, _, err := attempt(t.Context(), string(whole)+"\n"+string(bare), "stream", model)
	require.NoError(t, err)
	first, second, _ := strings.Cut(stdout, "\n")
	assert.Contains(t, first, want[1][:10])
	assert.Contains(t, second, `in the line's \"confounds\"`)
}

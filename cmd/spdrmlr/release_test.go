package main

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

var pin = flag.Bool("pin", false, "add today's flags and JSON keys to those that testdata/release promises")

// keepsPromises fails for each line of the pinned file that is no longer among today's.
func keepsPromises(t *testing.T, file string, today map[string]bool) {
	path := testkit.Testdata("release", file)
	for line := range strings.Lines(string(testkit.ReadFile(t, path))) {
		assert.True(t, today[strings.TrimSpace(line)], "released, but gone or changed: %s", line)
	}
	if *pin && !t.Failed() {
		lines := strings.Join(slices.Sorted(maps.Keys(today)), "\n")
		require.NoError(t, os.WriteFile(path, []byte(lines+"\n"), 0o644))
	}
}

func TestReleasedFlagsStay(t *testing.T) {
	today := map[string]bool{}
	for _, command := range rootCommand(&app{}).Commands() {
		if command.Hidden {
			continue
		}
		command.Flags().VisitAll(func(f *pflag.Flag) {
			today[command.Name()+" --"+f.Name+" "+f.Value.Type()] = true
		})
	}
	keepsPromises(t, "flags.txt", today)
}

// addKeys records the path and the type of every value.
func addKeys(keys map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			addKeys(keys, path+"."+key, inner)
		}
	case []any:
		keys[path+" list"] = true
		for _, item := range value {
			addKeys(keys, path+"[]", item)
		}
	case string:
		keys[path+" string"] = true
	case float64:
		keys[path+" number"] = true
	case bool:
		keys[path+" boolean"] = true
	case nil:
		keys[path+" null"] = true
	}
}

func TestReleasedJSONKeysStay(t *testing.T) {
	data, test := same("plain.npz"), same("v5.mat")
	model := filepath.Join(t.TempDir(), "model")
	released := func(kind string) string { return testkit.Testdata("models", "v1_"+kind+".safetensors") }
	const identity = "1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1\n"
	withBadRow := testkit.WriteFile(t, "x.csv", []byte(identity+strings.ReplaceAll(identity, "1", "0")))
	search := []string{"--metric", "LEM", "--recenter", "on", "--out", model}
	clinic, people := writeClinic(t, testkit.Seed(1).Clinic(1.3))
	l := newTrained(t)

	today := map[string]bool{}
	for _, run := range []struct {
		name string
		args []string
	}{
		{"train", append([]string{"train", data, "--test", test}, search...)},
		{"inspect(new model)", []string{"inspect", model}},
		{"train(fixed)", quickly("train", data, "--out", model)},
		{"train(regress)", append([]string{"train", data, "--test", test, "--task", "regress"}, search...)},
		{"train(spdnet)", quickly("train", data, "--model", "spdnet", "--batch-norm", "--epochs", "1", "--out", model)},
		{"cv", []string{"cv", data, "--metric", "LEM", "--permutations", "1"}},
		{"cv(regress)", quickly("cv", data, "--task", "regress")},
		{"cv(cohort)", quickly("cv", clinic, "--covariates", people, "--confounds", "site", "--baselines")},
		{"evaluate", []string{"evaluate", released("rmlr"), data}},
		{"evaluate(regress)", []string{"evaluate", released("regress"), data}},
		{"inspect(data)", []string{"inspect", data}},
		{"inspect(trials)", []string{"inspect", same("trials.npz")}},
		{"inspect(bad)", []string{"inspect", withBadRow}},
		{"inspect(rmlr)", []string{"inspect", released("rmlr")}},
		{"inspect(regress)", []string{"inspect", released("regress")}},
		{"inspect(spdnet)", []string{"inspect", released("spdnet")}},
		{"inspect(recording)", []string{"inspect", l.path}},
		{"inspect(windows)", append([]string{"inspect", l.path}, cutting...)},
		{"inspect(model of recordings)", []string{"inspect", l.model}},
		{"doctor", []string{"doctor"}},
	} {
		addKeys(today, run.name, object(t, run.args...))
	}

	const lines = `{"id":1,"matrix":[[4e9,0,0,0],[0,1e9,0,0],[0,0,1e9,0],[0,0,0,1e9]]}` + "\nnonsense\n"
	for _, kind := range []string{"rmlr", "regress"} {
		stdout, _, err := attempt(t.Context(), lines, "stream", released(kind))
		require.NoError(t, err)
		for line := range strings.Lines(stdout) {
			var answer any
			require.NoError(t, json.Unmarshal([]byte(line), &answer))
			addKeys(today, "stream("+kind+")", answer)
		}
	}
	stdout, stderr, err := attempt(t.Context(), l.line(0, 200, `, "event": "cue", "id": 1`), "stream", l.model, "--reject", "0.01", "--every", "1")
	require.NoError(t, err)
	expected, _, _ := strings.Cut(stderr, "\n")
	for line := range strings.Lines(stdout + expected) {
		var answer any
		require.NoError(t, json.Unmarshal([]byte(line), &answer))
		addKeys(today, "stream(samples)", answer)
	}
	keepsPromises(t, "keys.txt", today)
}

// Each line of predictions.csv is a model, a data file, and a line that the release's predict printed for them.
func TestReleasedModelsPredictAsTheyDid(t *testing.T) {
	want := map[[2]string][][]string{}
	for line := range strings.Lines(string(testkit.ReadFile(t, testkit.Testdata("release", "predictions.csv")))) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		want[[2]string(cells)] = append(want[[2]string(cells)], cells[2:])
	}
	require.NotEmpty(t, want)
	for files, rows := range want {
		sameAnswers(t, rows, table(t, "predict", testkit.Testdata("models", files[0]), same(files[1])), 1e-9, files)
	}
}

package main

// The same data gives the same rows and the same answers, however it arrives. The Python tests add Raw, Epochs and LSL.

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/live"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// The recordings have a gap so long that a filter starts anew after it, whether it is told of the gap or only gets missing samples.
const gapStart, gapEnd = 10, 22

// roadRecording has a bad span, a trigger channel and a gap, in which its samples are missing. The second person's classes are swapped.
func roadRecording(seed uint64, person int) *dataset.Recording {
	r := Rounded(Seed(seed).Imagery(4, 100, 24, 2))
	r.Events = lists.Keep(r.Events, func(e dataset.Event) bool { return e.Time < gapStart || e.Time > gapEnd })
	for i := 0; i < len(r.Events) && person == 1; i++ {
		r.Events[i].Name = lists.Either(r.Events[i].Name == "T1", "T2", "T1")
	}
	r = With(r, "cue", Pulses(r, 120))
	r.Spans = []dataset.Span{{Name: "BAD_muscle", Time: 5.5, Duration: 0.3}}
	return r
}

// stored leaves out the gap's samples, and moves what follows by shift seconds.
func stored(r *dataset.Recording, shift float64) *dataset.Recording {
	s := *r
	s.Samples = lists.Map(r.Samples, func(x []float64) []float64 { return slices.Concat(x[:100*gapStart], x[100*gapEnd:]) })
	s.Events = lists.Map(r.Events, func(e dataset.Event) dataset.Event {
		return dataset.Event{Name: e.Name, Time: e.Time + lists.Either(e.Time > gapEnd, shift, 0)}
	})
	return &s
}

func discontinuous(r *dataset.Recording, variant string) []byte {
	file := EDFOf(stored(r, 0))
	file.IsBDF, file.Variant = variant[0] == 'B', variant
	file.Stamps = lists.Map(slices.Concat(lists.Range(0, gapStart), lists.Range(gapEnd, 50)), func(second int) float64 { return float64(second) })
	return file.Bytes()
}

// fileRoads write a recording, and return its path.
var fileRoads = map[string]func(t *testing.T, r *dataset.Recording, subject string) string{
	"EDF": func(t *testing.T, r *dataset.Recording, _ string) string {
		return WriteFile(t, "run.edf", discontinuous(r, "EDF+D"))
	},
	"BDF": func(t *testing.T, r *dataset.Recording, _ string) string {
		return WriteFile(t, "run.bdf", discontinuous(r, "BDF+D"))
	},
	"BrainVision": func(t *testing.T, r *dataset.Recording, _ string) string {
		return WriteBrainVision(t, stored(r, gapStart-gapEnd), "MULTIPLEXED", "INT_32", fmt.Sprintf("Mk2=New Segment,,%d\n", 100*gapStart+1))
	},
	"text": func(t *testing.T, r *dataset.Recording, _ string) string {
		lines := strings.SplitAfter(CSVOf(r), "\n")
		for at := 550; at < 580; at++ {
			lines[1+at] = strings.TrimSuffix(lines[1+at], "0\n") + "BAD_muscle\n"
		}
		return WriteFile(t, "run.csv", []byte(strings.Join(slices.Delete(lines, 1+100*gapStart, 1+100*gapEnd), "")))
	},
	"BIDS": func(t *testing.T, r *dataset.Recording, subject string) string {
		bare, table := *r, "onset\tduration\ttrial_type\n5.5\t0.3\tBAD_muscle\n"
		bare.Events, bare.Spans = nil, nil
		for _, e := range r.Events {
			table += fmt.Sprintf("%g\t0\t%s\n", e.Time, e.Name)
		}
		path := WriteFile(t, subject+"_task-a_eeg.edf", discontinuous(&bare, "EDF+D"))
		WriteBeside(t, path, subject+"_task-a_events.tsv", []byte(table))
		return filepath.Dir(path)
	},
}

var subjects = []string{"sub-anna", "sub-bob"}

// writeAll gives the arguments that name a recording of each person, and say whose each is.
func writeAll(t *testing.T, road string, firstSeed uint64) (args []string) {
	who := "file,group\n"
	for i, subject := range subjects {
		args = append(args, fileRoads[road](t, roadRecording(firstSeed+uint64(i), i), subject))
		who += args[i] + "," + subject + "\n"
	}
	return lists.Either(road == "BIDS", args, append(args, "--groups", WriteFile(t, "who.csv", []byte(who))))
}

// filledIn is the recording as a Go program has it.
func filledIn(seed uint64, person int) *dataset.Recording {
	r := stored(roadRecording(seed, person), gapStart-gapEnd)
	r.Subject, r.Spans = subjects[person], append(r.Spans, dataset.Span{Name: "BAD boundary", Time: gapStart})
	return r
}

// sent is what an amplifier's program would send: nothing for the bad span and the gap but missing samples.
func sent(r *dataset.Recording) [][]float64 {
	return lists.Map(r.Samples, func(x []float64) []float64 {
		x = slices.Clone(x)
		copy(x[550:], slices.Repeat([]float64{math.NaN()}, 30))
		copy(x[100*gapStart:], slices.Repeat([]float64{math.NaN()}, 100*(gapEnd-gapStart)))
		return x
	})
}

func linesOf(r *dataset.Recording, stamped bool) string {
	lines := `{"channels": ["E0", "E1", "E2", "E3", "cue"], "unit": ["uV", "uV", "uV", "uV", ""], "rate": 100}` + "\n"
	for _, e := range r.Events {
		lines += lists.Either(stamped, fmt.Sprintf(`{"event": 1, "stamp": %g}`, 500+e.Time), fmt.Sprintf(`{"event": 1, "offset": %g}`, 100*e.Time)) + "\n"
	}
	for from := 0; from < len(r.Samples[0]); from += 50 {
		rows := lists.Map(Between(sent(r), from, from+50), func(x []float64) string { return "[" + Line(x, ",") + "]" })
		stamps := lists.Map(lists.Range(from, from+50), func(at int) float64 { return 500 + float64(at)/100 })
		if !stamped {
			lines += `{"samples": [` + strings.Join(rows, ",") + "]}\n"
		} else if from < 100*gapStart || from >= 100*gapEnd {
			lines += `{"samples": [` + strings.Join(rows, ",") + `], "stamps": [` + Line(stamps, ",") + "]}\n"
		}
	}
	return lines
}

func TestEveryRoadGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	inGo := func(firstSeed uint64) *dataset.Set {
		set, err := dataset.Cut([]*dataset.Recording{filledIn(firstSeed, 0), filledIn(firstSeed+1, 1)}, ImageryOptions())
		require.NoError(t, err)
		return set
	}
	m, _, err := train.Fit(t.Context(), Backend(t), inGo(1), train.Options{Metric: manifold.LEM, L2: new(1e-3), Personal: "on"})
	require.NoError(t, err)
	defer m.Close()
	test := inGo(3)
	predictions, err := m.Predict(t.Context(), test, models.PredictOptions{})
	require.NoError(t, err)
	require.Len(t, test.Labels, 2*16, "each recording loses a window to its bad span, and one to its gap")
	require.Equal(t, test.Labels, lists.Map(predictions.Rows, func(p models.Prediction) string { return p.Label }))
	want := lists.Map(predictions.Rows, func(p models.Prediction) float64 { return p.Probabilities[0] })

	model := filepath.Join(t.TempDir(), "model")
	for road := range fileRoads {
		spdrmlr(t, quickly(slices.Concat([]string{"train", "--personal", "on", "--out", model}, writeAll(t, road, 1), cutting)...)...)
		files := writeAll(t, road, 3)
		for _, flags := range [][]string{nil, {"--reject", "100"}} { // The second goes through a stream.
			rows := table(t, slices.Concat([]string{"predict", model}, files, flags)...)
			got := lists.Map(lists.Column(rows[1:], slices.Index(rows[0], "left")), func(cell string) float64 {
				value, _ := strconv.ParseFloat(cell, 64)
				return value
			})
			Close(t, want, got, 1e-5, road, flags)
		}
		scores := object(t, append([]string{"evaluate", model}, files...)...)
		assert.Equal(t, []any{32.0, 1.0}, []any{scores["count"], scores["accuracy"]}, road)
	}

	require.NoError(t, m.Save(model))
	bob := roadRecording(4, 1)
	var interleaved []byte
	for at, samples := 0, sent(bob)[:4]; at < len(samples[0]); at++ {
		interleaved, _ = binary.Append(interleaved, binary.LittleEndian, lists.Map(lists.Column(samples, at), func(x float64) float32 { return float32(x) }))
	}
	for road, c := range map[string]struct {
		stdin string
		flags []string
	}{"JSON": {linesOf(bob, false), nil}, "stamped": {linesOf(bob, true), nil}, "binary": {string(interleaved), []string{"--binary", "float32", "--every", "0.25"}}} {
		stdout, _, err := attempt(t.Context(), c.stdin, append([]string{"stream", model, "--group", "sub-bob"}, c.flags...)...)
		require.NoError(t, err)
		var got []float64
		for line := range strings.Lines(stdout) {
			var output live.Output
			require.NoError(t, json.Unmarshal([]byte(line), &output))
			require.NotNil(t, output.Time, line)
			endsAWindow := slices.ContainsFunc(bob.Events, func(e dataset.Event) bool { return e.Time+1.25 == *output.Time })
			if output.Error == "" && (output.Event != nil || endsAWindow) {
				got = append(got, output.Probabilities["left"])
			}
		}
		Close(t, want[16:], got, 1e-5, road)
	}
}

func TestAFilesNameDoesNotMakeItSomeonesFile(t *testing.T) {
	t.Parallel()
	anna, bob := fileRoads["EDF"](t, roadRecording(1, 0), ""), fileRoads["EDF"](t, roadRecording(2, 1), "")
	other, model := WriteFile(t, "other.edf", discontinuous(roadRecording(3, 0), "EDF+D")), filepath.Join(t.TempDir(), "model")
	spdrmlr(t, quickly(append([]string{"train", anna, other, "--recenter", "on", "--out", model}, cutting...)...)...)
	recentred := func(path string) any { return object(t, "evaluate", model, path)["recentred_matrices"] }
	assert.Equal(t, []any{16.0, 16.0, 0.0}, []any{recentred(anna), recentred(WriteFile(t, "renamed.edf", ReadFile(t, anna))), recentred(bob)})
	renamed := WriteFile(t, "bob.edf", ReadFile(t, bob))
	assert.Equal(t, table(t, "predict", model, renamed, "--every", "2"), table(t, "predict", model, bob, "--every", "2"))

	_, stderr := spdrmlr(t, "predict", model, WriteFile(t, "half.edf", bytes.ReplaceAll(ReadFile(t, anna), []byte("\x14T2"), []byte("\x14T9"))))
	assert.Contains(t, stderr, `half.edf has no event ["T2=right"]`)
	_, _, err := attempt(t.Context(), "", "inspect", "Protocol.Folds.csv")
	assert.ErrorContains(t, err, "Protocol.Folds.csv")
}

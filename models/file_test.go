package models_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/data/format/statedict"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

func load(t testing.TB, path string) *models.Model {
	m, err := models.Load(Backend(t), path)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// savedConfounds are those of trials.npz.
var savedConfounds = map[string][]string{"site": {"A", "B"}, "age": {"30", "61.5"}}

// Files of every released format must open, and answer as they did when they were written.
func TestReleasedFormatsStillOpen(t *testing.T) {
	var want map[string][]float64
	require.NoError(t, json.Unmarshal(ReadFile(t, Testdata("models", "outputs.json")), &want))
	paths, err := filepath.Glob(Testdata("models", "*.safetensors"))
	require.NoError(t, err)
	require.Len(t, paths, len(want))
	set, err := dataset.Read(Testdata("formats", "same", "plain.npz"), dataset.Options{})
	require.NoError(t, err)
	trials, err := dataset.Read(Testdata("models", "trials.npz"), dataset.Options{})
	require.NoError(t, err)
	trials.Covariates = savedConfounds
	for _, path := range paths {
		m, rows := load(t, path), trials
		if strings.HasPrefix(filepath.Base(path), "v1_") {
			rows = set.Subset([]int{0, 1})
		}
		var got []float64
		for _, row := range predict(t, m, rows).Rows {
			if row.Probabilities == nil {
				row.Probabilities = row.Outputs
			}
			got = append(got, row.Probabilities...)
		}
		Close(t, want[filepath.Base(path)], got, 1e-9, path)

		again := filepath.Join(t.TempDir(), "again")
		require.NoError(t, m.Save(again))
		assert.Equal(t, m.Spec(), load(t, again).Spec())
	}
}

func TestDamagedOrNewerFileIsRefused(t *testing.T) {
	good := ReadFile(t, Testdata("models", "v1_rmlr.safetensors"))
	flipped := slices.Clone(good)
	flipped[len(flipped)-3] ^= 1
	for phrase, data := range map[string][]byte{
		"checksum":        flipped,
		"damaged":         good[:len(good)/2],
		"upgrade spdrmlr": bytes.Replace(good, []byte(`"spdrmlr_format":"1"`), []byte(`"spdrmlr_format":"9"`), 1),
		"not a model":     []byte("label,x\n"),
		"ImportTorch":     ReadFile(t, Testdata("golden", "torch", "aim.safetensors")),
	} {
		_, err := models.Load(Backend(t), WriteFile(t, "model.bin", data))
		assert.ErrorContains(t, err, phrase)
		assert.ErrorContains(t, err, "model.bin")
	}
}

func importTorch(t *testing.T, path string, geometry manifold.Geometry) *models.Model {
	m, err := models.ImportTorch(Backend(t), path, geometry, "")
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

func TestImportReferenceValues(t *testing.T) {
	for _, c := range Golden(t, filepath.Join("torch", "expected.json")) {
		geometry := manifold.Geometry{Metric: manifold.Metric(c.Text("metric")), Theta: c.Number("theta"), Alpha: 1}
		for _, file := range c["files"].([]any) {
			m := importTorch(t, Testdata("golden", "torch", file.(string)), geometry)
			got := outputs(predict(t, m, &dataset.Set{Size: 4, Matrices: c.Array("X").Rows()}))
			Close(t, c.Array("logits").Data, got, 1e-12, file)
			Close(t, c.Array("logits_float32").Data, got, 1e-5, file)
		}
	}
	_, err := models.ImportTorch(Backend(t), Testdata("golden", "torch", "aim.pt"), manifold.NewGeometry(manifold.AIM), "head")
	assert.ErrorContains(t, err, `"head.linear.weight"`)
}

func TestExportThenImportGivesTheSameLogits(t *testing.T) {
	set := Mixed(Seed(1).Gaussian(60, 3, 64), Seed(2).Normal(1, 4, 3))
	for name, metric := range map[string]manifold.Metric{"weights.pt": manifold.AIM, "weights.safetensors": manifold.BWM} {
		m, _ := fit(t, set, fixed(metric))
		path := filepath.Join(t.TempDir(), name)
		instructions, err := m.ExportTorch(path)
		require.NoError(t, err)
		assert.Contains(t, instructions, "X = (1 - 0.001) * X")
		conditioned := Changed(set, func(_ int, x []float64) []float64 { return m.Spec().Conditioning.Apply(x) })
		Close(t, outputs(predict(t, m, set)), outputs(predict(t, importTorch(t, path, m.Spec().Plain.Geometry), conditioned)), 1e-12)
	}
}

func FuzzLoad(f *testing.F) {
	paths, err := filepath.Glob(Testdata("models", "*.safetensors"))
	require.NoError(f, err)
	for _, path := range append(paths, Testdata("golden", "torch", "aim.pt"), Testdata("golden", "torch", "lem.safetensors")) {
		f.Add(ReadFile(f, path))
	}
	be, path := Backend(f), filepath.Join(f.TempDir(), "model")
	f.Fuzz(func(t *testing.T, data []byte) {
		require.NoError(t, os.WriteFile(path, data, 0o644))
		if m, err := models.Load(be, path); err == nil {
			assert.NotEmpty(t, m.Spec().Outputs())
			m.Close()
		}
		if m, err := models.ImportTorch(be, path, manifold.NewGeometry(manifold.LEM), ""); err == nil {
			assert.NotEmpty(t, m.Spec().Classes)
			m.Close()
		}
	})
}

func TestAnSPDNetsWeightsAreNamed(t *testing.T) {
	data, err := statedict.EncodeSafetensors(statedict.Arrays{
		"bimap.parametrizations.weight.original": device.Zeros(4, 4), "classifier.weight": device.Zeros(2, 10), "classifier.bias": device.Zeros(2),
	}, nil)
	require.NoError(t, err)
	_, err = models.ImportTorch(Backend(t), WriteFile(t, "net.safetensors", data), manifold.NewGeometry(manifold.LEM), "")
	assert.ErrorContains(t, err, "weights of an SPDNet")
}

func TestAModelOfFormat1CanBeTaught(t *testing.T) {
	set, err := dataset.Read(Testdata("formats", "same", "plain.npz"), dataset.Options{})
	require.NoError(t, err)
	slices.Reverse(set.Labels) // which swaps the two classes
	as := models.PredictOptions{Group: "contrary", Supervised: true}
	taught, _, err := load(t, Testdata("models", "v1_rmlr.safetensors")).Calibrate(t.Context(), set, as)
	require.NoError(t, err)
	defer taught.Close()
	predictions, err := taught.Predict(t.Context(), set, as)
	require.NoError(t, err)
	for row, prediction := range predictions.Rows {
		assert.Equal(t, set.Labels[row], prediction.Label)
	}
}

func TestNothingIsAnErrorAndNoCrash(t *testing.T) {
	for _, name := range []string{"v1_rmlr", "v2_bands"} {
		m := load(t, Testdata("models", name+".safetensors"))
		_, ofMatrix := m.PredictMatrix(nil, "")
		_, ofWindow := m.PredictWindow(nil, "")
		_, ofChannels := m.PredictWindow(make([][]float64, 4), "")
		_, ofSet := m.Predict(t.Context(), &dataset.Set{Size: 4}, models.PredictOptions{})
		_, _, ofCalibration := m.Calibrate(t.Context(), nil, models.PredictOptions{Group: "a"})
		for _, err := range []error{ofMatrix, ofWindow, ofChannels, ofSet, ofCalibration} {
			var dataError *dataset.DataError
			assert.ErrorAs(t, err, &dataError)
		}
	}
}

package models_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// eachSavedModel runs a test on every kind of model, with rows that it takes.
func eachSavedModel(t *testing.T, test func(t *testing.T, path string, rows *dataset.Set)) {
	paths, err := filepath.Glob(Testdata("models", "*.safetensors"))
	require.NoError(t, err)
	for _, path := range paths {
		data := Testdata("models", "trials.npz")
		if strings.HasPrefix(filepath.Base(path), "v1_") {
			data = Testdata("formats", "same", "plain.npz")
		}
		rows, err := dataset.Read(data, dataset.Options{})
		require.NoError(t, err)
		if name := filepath.Base(path); name == "v3_confounds.safetensors" || name == "v5_rectified.safetensors" {
			rows.Covariates = savedConfounds
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, rows) })
	}
}

// knownTo lists nobody, and the first group that has a mean or a head.
func knownTo(m *models.Model) []string {
	groups := slices.Concat([]string{""}, m.Spec().People, m.Spec().Groups)
	return groups[:min(2, len(groups))]
}

func TestTheGoBackendAnswersAsXLADoes(t *testing.T) {
	eachSavedModel(t, func(t *testing.T, path string, rows *dataset.Set) {
		inGo, err := models.Load(Named(t, "go"), path)
		require.NoError(t, err)
		defer inGo.Close()
		for _, group := range knownTo(inGo) {
			want, err := load(t, path).Predict(t.Context(), rows, models.PredictOptions{Group: group})
			require.NoError(t, err)
			got, err := inGo.Predict(t.Context(), rows, models.PredictOptions{Group: group})
			require.NoError(t, err)
			Close(t, outputs(want), outputs(got), 1e-9, group)
		}
	})
}

func TestApplyInsideACallersGraph(t *testing.T) {
	eachSavedModel(t, func(t *testing.T, path string, rows *dataset.Set) {
		m, x := load(t, path), device.Stack(rows.Matrices[:2], 2, rows.Size)
		if n := m.Spec().Conditioning.Size; n != rows.Size { // a filter bank's
			x = Seed(1).SPD(2, n, 1)
		}
		given := &dataset.Set{Size: x.Dims[1], Matrices: x.Rows()}
		if m.Spec().Embedding != "plain" {
			given = &dataset.Set{Size: rows.Size, Trials: rows.Trials[:2]}
			x = device.Of(slices.Concat(slices.Concat(given.Trials...)...), 2, rows.Size, len(rows.Trials[0][0]))
		}
		for _, group := range knownTo(m) {
			store := model.NewStore()
			got, err := model.CallOnce(Backend(t), store, func(scope *model.Scope, x *graph.Node) *graph.Node {
				store.SetTraining(x.Graph(), true)
				y := m.Apply(scope.In("loaded"), x, group)
				assert.True(t, scope.IsTraining(x.Graph()))
				return y
			}, tensors.FromFlatDataAndDimensions(x.Data, x.Dims...))
			if m.Spec().Confounds != nil {
				assert.ErrorContains(t, err, "use Model.Predict")
				return
			}
			require.NoError(t, err)
			want, err := m.Predict(t.Context(), given, models.PredictOptions{Group: group})
			require.NoError(t, err)
			Close(t, outputs(want), tensors.MustCopyFlatData[float64](got), 1e-9, group)
			for v := range store.Scope("/loaded").IterVariables() {
				assert.False(t, v.Trainable, v.Path())
			}
		}
	})
}

func TestApplyPassesGradientsToItsInput(t *testing.T) {
	m := load(t, Testdata("models", "v1_rmlr.safetensors"))
	n := m.Spec().Conditioning.Size
	exec, err := model.NewExec(Backend(t), model.NewStore(), func(scope *model.Scope, x *graph.Node) (logit, gradient *graph.Node) {
		logit = graph.ReduceAllSum(graph.Slice(m.Apply(scope, x, ""), graph.AxisElem(0)))
		return logit, graph.Gradient(logit, x)[0]
	})
	require.NoError(t, err)
	x, direction := Seed(1).SPD(1, n, 1).Data, Seed(2).SPD(1, n, 1).Data
	at := func(step float64) []*tensors.Tensor {
		return exec.MustCall(tensors.FromFlatDataAndDimensions(floats.AddScaledTo(slices.Clone(x), x, step, direction), n, n))
	}
	slope := (tensors.ToScalar[float64](at(1e-5)[0]) - tensors.ToScalar[float64](at(-1e-5)[0])) / 2e-5
	assert.InEpsilon(t, slope, floats.Dot(direction, tensors.MustCopyFlatData[float64](at(0)[1])), 1e-6)
}

func TestReadAndWriteTo(t *testing.T) {
	m := load(t, Testdata("models", "v2_taught.safetensors"))
	var file bytes.Buffer
	count, err := m.WriteTo(&file)
	require.NoError(t, err)
	assert.EqualValues(t, file.Len(), count)
	again, err := models.Read(Backend(t), iotest.OneByteReader(bytes.NewReader(file.Bytes())))
	require.NoError(t, err)
	defer again.Close()
	assert.Equal(t, m.Spec(), again.Spec())
	assert.Equal(t, m.Spec(), load(t, WriteFile(t, "model", file.Bytes())).Spec())

	_, err = models.Read(Backend(t), strings.NewReader(""))
	assert.ErrorIs(t, err, models.ErrNotAModel)
	_, err = models.Read(Backend(t), bytes.NewReader(file.Bytes()[:count/2]))
	assert.ErrorContains(t, err, "damaged")
	_, err = models.Read(Backend(t), iotest.ErrReader(iotest.ErrTimeout))
	assert.ErrorIs(t, err, iotest.ErrTimeout)
}

func TestAFloat32SetInMemoryIsJudgedAtItsPrecision(t *testing.T) {
	told := AsFloat32(Mixed(Seed(1).Gaussian(60, 3, 64), Seed(2).Normal(1, 5, 3)))
	untold := &dataset.Set{Size: told.Size, Matrices: told.Matrices, Labels: told.Labels}
	assert.Equal(t, told.Precision(), untold.Precision())
	want, _ := fit(t, told, fixed(manifold.LEM))
	got, _ := fit(t, untold, fixed(manifold.LEM))
	assert.Equal(t, 3, got.Spec().Conditioning.Rank)
	assert.Equal(t, outputs(predict(t, want, told)), outputs(predict(t, got, untold)))
	assert.Less(t, Seed(1).Gaussian(2, 3, 64).Precision(), 1e-15)
}

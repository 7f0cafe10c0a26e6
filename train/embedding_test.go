package train_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

var embeddings = []string{"mean", "delays", "evoked", "bands"}

func embedded(embedding string) train.Options {
	return train.Options{Embedding: embedding, Metric: manifold.LEM, L2: new(1e-3)}
}

func reloaded(t *testing.T, m *models.Model) *models.Model {
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, m.Save(path))
	loaded, err := models.Load(Backend(t), path)
	require.NoError(t, err)
	t.Cleanup(loaded.Close)
	assert.Equal(t, m.Spec(), loaded.Spec())
	return loaded
}

func covariances(t *testing.T, set *dataset.Set) *dataset.Set {
	matrices := *set
	matrices.Trials, matrices.Matrices = nil, lists.Map(set.Trials, func(trial [][]float64) []float64 {
		x, err := dataset.SCM.Covariance(trial)
		require.NoError(t, err)
		return x
	})
	return &matrices
}

func TestEachEmbeddingSeesWhatACovarianceCannot(t *testing.T) {
	t.Parallel()
	for _, embedding := range embeddings {
		set, test := Seed(1).Trials(embedding, 80, 128), Seed(2).Trials(embedding, 80, 128)
		m, summary := fit(t, set, embedded(embedding))
		assert.Empty(t, summary.Candidates)
		assert.Equal(t, embedding, summary.Winner.Embedding)
		onTrials := evaluate(t, m, test)
		assert.Greater(t, onTrials.Accuracy, train.Score(0.93), embedding)
		assert.Empty(t, slices.Concat(summary.Warnings, onTrials.Warnings), embedding)

		m = reloaded(t, m)
		require.NoError(t, m.Warm(""))
		one, err := m.PredictWindow(test.Trials[5], "")
		require.NoError(t, err)
		Close(t, logits(t, m, test)[10:12], one.Rows[0].Outputs, 1e-9, embedding)

		plain, _ := fit(t, set, fixed(manifold.LEM))
		onMatrices := evaluate(t, m, covariances(t, test))
		assert.Less(t, onMatrices.Accuracy, train.Score(0.7), embedding)
		Said(t, onMatrices.Warnings, "80 of 80", "plain classifier", embedding)
		Close(t, logits(t, plain, test), logits(t, m, covariances(t, test)), 1e-9, embedding)
	}
}

func TestTheSearchFindsTheEmbedding(t *testing.T) {
	t.Parallel()
	for _, embedding := range []string{"evoked", "bands"} {
		m, summary := fit(t, Seed(1).Trials(embedding, 80, 128), train.Options{Metric: manifold.LEM})
		assert.Greater(t, len(summary.Embeddings), 8)
		assert.Equal(t, summary.Winner.Embedding, m.Spec().Embedding)
		assert.Equal(t, "plain", summary.Plain.Embedding)
		assert.Greater(t, evaluate(t, m, Seed(2).Trials(embedding, 80, 128)).Accuracy, train.Score(0.95), embedding)
	}
}

func TestNoEmbeddingFindsAnythingInNoise(t *testing.T) {
	t.Parallel()
	for _, embedding := range embeddings {
		var mean train.Score
		for seed := range uint64(3) {
			mean += validate(t, Seed(seed).Trials("", 80, 128), embedded(embedding), train.Protocol{}).Accuracy / 3
		}
		assert.InDelta(t, 0.5, float64(mean), 0.1, embedding) // three standard errors
	}
}

func TestEmbeddingsTakeAverageReferencesOffsetsAndAnyUnits(t *testing.T) {
	t.Parallel()
	recorded := func(set *dataset.Set) *dataset.Set {
		for _, trial := range set.Trials {
			for sample := range trial[0] {
				mean := floats.Sum(lists.Column(trial, sample)) / 4
				for channel := range trial {
					trial[channel][sample] = 1e-6 * (trial[channel][sample] - mean + 1e4*float64(channel))
				}
			}
		}
		return set
	}
	for _, embedding := range embeddings {
		m, summary := fit(t, recorded(Seed(1).Trials(embedding, 80, 128)), embedded(embedding))
		Said(t, summary.Warnings, "singular")
		test := evaluate(t, m, recorded(Seed(2).Trials(embedding, 80, 128)))
		assert.Greater(t, test.Accuracy, train.Score(0.9), embedding)
		assert.Empty(t, test.Warnings, embedding)
		Said(t, evaluate(t, m, Seed(2).Trials(embedding, 80, 128)).Warnings, "80 of 80", "check the units")
	}
}

func TestRowsThatAnEmbeddingCannotTake(t *testing.T) {
	t.Parallel()
	set := Seed(1).Trials("evoked", 80, 128)
	m, _ := fit(t, set, embedded("evoked"))
	mixed := Seed(2).Trials("evoked", 8, 128)
	whole := logits(t, m, mixed)
	mixed.Trials[0] = Seed(3).Normal(1, 4, 100).Rows()
	mixed.Trials[1][2][7] = math.NaN()
	predictions, err := m.Predict(t.Context(), mixed, models.PredictOptions{SkipBad: true})
	require.NoError(t, err)
	Said(t, predictions.Warnings, "1 of 8", "exactly 128 samples")
	assert.NotNil(t, predictions.Rows[0].Outputs)
	assert.ErrorIs(t, predictions.Faults[0], models.ErrNotFinite)
	Close(t, whole[4:6], predictions.Rows[2].Outputs, 1e-9)

	edited := covariances(t, set) // by a program that knows nothing of trials
	edited.Trials = set.Trials
	slices.Reverse(edited.Matrices)
	Said(t, evaluate(t, m, edited).Warnings, "80 of 80", "plain classifier")

	set.Trials[0] = mixed.Trials[0]
	for phrase, unfit := range map[string]*dataset.Set{"one length": set, "holds matrices": covariances(t, set)} {
		_, _, err := train.Fit(t.Context(), Backend(t), unfit, embedded("evoked"))
		assert.ErrorContains(t, err, phrase)
	}
}

func TestEmbeddingsServeRegressionAndCalibration(t *testing.T) {
	t.Parallel()
	options := embedded("bands")
	options.Task, options.Metric = "regress", manifold.AIM
	m, _ := fit(t, Seed(1).Trials("bands", 80, 128), options)
	test := Seed(2).Trials("bands", 80, 128)
	assert.Greater(t, evaluate(t, m, test).R2, train.Score(0.8))

	for _, trial := range test.Trials {
		floats.Scale(3, trial[0])
	}
	for _, supervised := range []bool{false, true} {
		as := models.PredictOptions{Group: "new", Supervised: supervised}
		calibrated, warnings, err := m.Calibrate(t.Context(), test.Subset(lists.Range(0, 20)), as)
		require.NoError(t, err)
		assert.Empty(t, warnings)
		after, err := train.Evaluate(t.Context(), reloaded(t, calibrated), test, as)
		require.NoError(t, err)
		assert.Greater(t, after.R2, train.Score(0.75))
		assert.Equal(t, 80, after.Recentred)
		calibrated.Close()
	}
}

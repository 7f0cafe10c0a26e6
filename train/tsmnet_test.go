package train_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// withOwnGains gives each person's channels gains that are larger than what tells the classes apart.
func withOwnGains(person int) *dataset.Recording {
	r := Seed(uint64(person)).Imagery(4, 64, 30, 2)
	r.Subject = fmt.Sprint("s", person)
	floats.Scale(3, r.Samples[person%2])
	return r
}

func TestATSMNetIsSavedCalibratedAndStreamed(t *testing.T) {
	t.Parallel()
	cut := func(people ...int) *dataset.Set {
		set, err := dataset.Cut(lists.Map(people, withOwnGains), ImageryOptions())
		require.NoError(t, err)
		return set
	}
	trained, summary := fit(t, cut(0, 2, 4), train.Options{Model: models.TSMNet, Metric: manifold.LEM, Epochs: 40})
	assert.Equal(t, "tsmnet [8], LEM, recentred", summary.Winner.Family())
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, trained.Save(path))
	m, err := models.Load(Backend(t), path)
	require.NoError(t, err)
	defer m.Close()

	stranger := cut(1)
	calibrated, _, err := m.Calibrate(t.Context(), stranger, models.PredictOptions{Group: "s1"})
	require.NoError(t, err)
	defer calibrated.Close()
	before, after := evaluate(t, m, stranger), evaluate(t, calibrated, stranger)
	assert.Greater(t, after.Accuracy, train.Score(0.9))
	assert.Less(t, after.LogLoss, before.LogLoss/2)

	var streamed []float64
	_, err = calibrated.ReplayEach(t.Context(), []*dataset.Recording{withOwnGains(1)}, dataset.Options{}, models.StreamOptions{PredictOptions: models.PredictOptions{Group: "s1"}},
		func(_ int, a models.Answer) error {
			streamed = append(streamed, a.Outputs...)
			return nil
		})
	require.NoError(t, err)
	Close(t, logits(t, calibrated, stranger), streamed, 1e-9)

	window, err := calibrated.PredictWindow(stranger.Trials[0], "s1")
	require.NoError(t, err)
	inGraph := model.MustCallOnce(Backend(t), model.NewStore(), func(scope *model.Scope, x *graph.Node) *graph.Node {
		return calibrated.Apply(scope, x, "s1")
	}, Trials(stranger.Subset([]int{0})).HostTensor(dtypes.Float64))
	Close(t, window.Rows[0].Outputs, tensors.MustCopyFlatData[float64](inGraph), 1e-8)
}

func TestATSMNetFindsNothingInNoise(t *testing.T) {
	t.Parallel()
	set, err := dataset.Cut([]*dataset.Recording{Seed(1).Imagery(3, 64, 120, 1)}, ImageryOptions())
	require.NoError(t, err)
	options := train.Options{Model: models.TSMNet, Metric: manifold.LEM, Epochs: 15}
	v, err := train.CrossValidate(t.Context(), Backend(t), set, options, train.Protocol{Folds: 2})
	require.NoError(t, err)
	assert.InDelta(t, 0.5, float64(v.Accuracy), 0.12)

	_, _, err = train.Fit(t.Context(), Backend(t), Seed(1).Gaussian(20, 3, 64), options)
	assert.ErrorContains(t, err, "needs trials")
}

package spdrmlr_test

// The Go of docs/networks.md, in which train is GoMLX's package.

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/data/format/statedict"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/networks"
)

func TestTheManualsNetworkTrains(t *testing.T) {
	be, trials := testkit.Backend(t), testkit.Seed(1).Trials("delays", 32, 64)
	path := testkit.WriteNpz(t, testkit.Keys{"X": testkit.Trials(trials), "y": trials.Labels})
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(path, "trials.npz"))

	set, err := dataset.Read("trials.npz", dataset.Options{})
	require.NoError(t, err)
	data, err := networks.NewDataset(be, set, networks.DatasetOptions{})
	require.NoError(t, err)

	network := networks.NewTSMNet(data.Outputs)
	network.Head = networks.SPDRMLR(manifold.NewGeometry(manifold.AIM))

	trainer := train.NewTrainer(be, model.NewStore(), network.Build,
		loss.SparseCategoricalCrossEntropyLogits, optimizer.Adam().Done(), nil, nil)
	_, err = train.NewLoop(trainer).RunEpochs(data.BatchSize(32, true).Shuffle(), 100)
	require.NoError(t, err)
	assert.EqualValues(t, 100, trainer.GlobalStep())
}

func TestTheManualsWeightsFromPyTorch(t *testing.T) {
	be, random := testkit.Backend(t), testkit.Seed(1)
	trials, identity := random.Normal(1, 2, 22, 100), func(n int) device.Array { return device.Of(device.Identity(n).Data, 1, n, n) }
	data, err := statedict.EncodeFor("tsmnet.pt", statedict.Arrays{
		"cnn.0.weight": random.Normal(1, 4, 1, 1, 25), "cnn.0.bias": device.Zeros(4),
		"cnn.1.weight": random.Normal(1, 40, 4, 22, 1), "cnn.1.bias": device.Zeros(40),
		"spdnet.0.parametrizations.weight.0.base": identity(40), "spdnet.0.parametrizations.weight.original": random.Normal(0.1, 1, 40, 20),
		"spdnet.1.threshold_": device.Of([]float64{1e-4}), "spdbnorm.running_mean": identity(20), "spdbnorm.running_var": device.Of([]float64{1}, 1, 1),
		"spdbnorm.parametrizations.weight.original": device.Zeros(), "spdbnorm.parametrizations.bias.original": device.Zeros(1, 20, 20),
		"head.weight": random.Normal(1, 4, 210), "head.bias": device.Zeros(4),
	})
	require.NoError(t, err)
	t.Chdir(filepath.Dir(testkit.WriteFile(t, "tsmnet.pt", data)))
	predictWithTSMNet(t, be, tensors.FromFlatDataAndDimensions(lists.Map(trials.Data, func(v float64) float32 { return float32(v) }), trials.Dims...))
}

func predictWithTSMNet(t *testing.T, be compute.Backend, trials *tensors.Tensor) {
	network, store := networks.NewTSMNet(4), model.NewStore()
	err := networks.LoadStateDict(store.RootScope(), network, "tsmnet.pt", dtypes.Float32)
	require.NoError(t, err)
	logits, err := model.CallOnce(be, store, network.Build, trials)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 4}, logits.Shape().Dimensions)
}

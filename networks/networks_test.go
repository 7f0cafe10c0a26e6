package networks_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/checkpoint"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/networks"
)

// small has the settings of testdata/golden/make_networks.py.
func small(head networks.Head) map[string]networks.Network {
	spd, phase, eeg, tsm, matt := networks.NewSPDNet(3), networks.NewPhaseSPDNet(3, 2, 3), networks.NewEEGSPDNet(3), networks.NewTSMNet(3), networks.NewMAtt(3)
	spd.Size, spd.Head, phase.Size, phase.Head = 3, head, 6, head
	eeg.Filters, eeg.Blocks, eeg.Taps, eeg.Head = 3, 2, 5, head
	tsm.TemporalFilters, tsm.Taps, tsm.SpatialFilters, tsm.Size, tsm.Head = 2, 6, 7, 4, head
	matt.Patches, matt.Filters, matt.Size, matt.Head = 3, 5, 4, head
	tensor, green := networks.NewTensorCSPNet(3), networks.NewGREEN(3, 32)
	tensor.Patches, tensor.Features, tensor.Sizes, tensor.Head = 2, 5, []int{6, 3}, head
	green.Frequencies, green.Head = []float64{1, 3, 8}, head
	hidden, crossed := tensor, green
	hidden.Sizes, hidden.Hidden = []int{3}, true
	green.Dropout, green.Sizes, green.Stride = 0, []int{3}, 2
	crossed.Crossed, crossed.Hidden = true, []int{5, 4}
	return map[string]networks.Network{
		"spdnet": spd, "phasespdnet": phase, "eegspdnet": eeg, "tsmnet": tsm, "matt": matt,
		"tensorcspnet": tensor, "tensorcspnet_hidden": hidden, "green": green, "green_crossed": crossed,
	}
}

func stateDict(name string) string { return Testdata("golden", "torch", "network_"+name+".pt") }

// answers returns the logits, and the gradient at the trials.
func answers(t *testing.T, store *model.Store, network networks.Network, training bool, c Case) (logits, gradient []float64) {
	results, err := model.CallOnceN(Backend(t), store, func(scope *model.Scope, x, cotangent *graph.Node) []*graph.Node {
		store.SetTraining(x.Graph(), training)
		y := network.Build(scope.In("net"), x)
		return append(graph.Gradient(graph.ReduceAllSum(graph.Mul(y, cotangent)), x), y)
	}, c.Array("X").HostTensor(dtypes.Float64), c.Array("G").HostTensor(dtypes.Float64))
	require.NoError(t, err, c["name"])
	return tensors.MustCopyFlatData[float64](results[1]), tensors.MustCopyFlatData[float64](results[0])
}

func agreeWithSPDLearn(t *testing.T, modes ...string) {
	for _, c := range Golden(t, "networks.json") {
		network, store := small(nil)[c.Text("name")], model.NewStore()
		require.NoError(t, networks.LoadStateDict(store.RootScope().In("net"), network, stateDict(c.Text("name")), dtypes.Float64))
		for _, mode := range modes {
			if c[mode] != nil {
				logits, gradient := answers(t, store, network, mode == "training", c)
				Close(t, c.Object(mode).Array("Y").Data, logits, 1e-9, c["name"], " ", mode)
				Close(t, c.Object(mode).Array("dX").Data, gradient, 1e-9, c["name"], " ", mode, " gradient")
			}
		}
	}
}

func TestLoadedNetworksAgreeWithSPDLearn(t *testing.T) {
	agreeWithSPDLearn(t, "evaluation", "training", "afterwards")
}

func TestLoadedNetworksAgreeOnTheGoBackend(t *testing.T) {
	t.Setenv("SPDRMLR_BACKEND", "go")
	agreeWithSPDLearn(t, "evaluation")
}

func TestTheHeadSeesWhatThePapersDoes(t *testing.T) {
	c := Golden(t, "networks.json")[0]
	network, store := small(nil)["spdnet"].(networks.SPDNet), model.NewStore()
	require.NoError(t, networks.LoadStateDict(store.RootScope().In("net"), network, stateDict("spdnet"), dtypes.Float64))
	network.Head = networks.SPDRMLR(manifold.NewGeometry(manifold.LEM)) // At the identity, that is LogEig and a linear layer.
	logits, _ := answers(t, store, network, false, c)
	Close(t, c.Object("evaluation").Array("Y").Data, logits, 1e-9)
}

func TestLoadedWeightsSurviveACheckpoint(t *testing.T) {
	c, store, restored, folder := Golden(t, "networks.json")[0], model.NewStore(), model.NewStore(), t.TempDir()
	network := small(nil)["spdnet"]
	require.NoError(t, networks.LoadStateDict(store.RootScope().In("net"), network, stateDict("spdnet"), dtypes.Float64))
	require.NoError(t, checkpoint.Build(store).Dir(folder).MustDone().Save())
	checkpoint.Load(restored).Dir(folder).MustDone()
	logits, _ := answers(t, restored, network, false, c)
	Close(t, c.Object("evaluation").Array("Y").Data, logits, 1e-9)
}

func TestAStateDictThatDoesNotFitIsRefused(t *testing.T) {
	shallow := small(nil)["eegspdnet"].(networks.EEGSPDNet)
	shallow.Blocks = 1
	for phrase, network := range map[string]networks.Network{
		`no use for ["spdnet.bimap1.`: shallow, `"conv.weight" has the shape [12 1 5]`: networks.NewEEGSPDNet(3), `it has no "cnn.0.weight"`: networks.NewTSMNet(3),
	} {
		store := model.NewStore()
		assert.ErrorContains(t, networks.LoadStateDict(store.RootScope(), network, stateDict("eegspdnet"), dtypes.Float32), phrase)
		assert.Zero(t, store.NumVariables())
	}
}

// TestNetworksLearnThroughFlatAndBadTrials starts each from SPD Learn's weights, under an SPDRMLR. A channel of each class is louder.
func TestNetworksLearnThroughFlatAndBadTrials(t *testing.T) {
	const count = 24
	for name, network := range small(networks.SPDRMLR(manifold.NewGeometry(manifold.AIM))) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trials, labels := Seed(1).Normal(1, count, 4, 48), make([]int32, count)
			if _, isBank := network.(networks.TensorCSPNet); isBank {
				trials = Seed(1).Normal(1, count, 2, 4, 48)
			}
			for i, trial := range trials.Rows() {
				labels[i] = int32(i % 3)
				floats.Scale(4, trial[48*(i%3):][:48])
			}
			copy(trials.Row(0), slices.Repeat([]float64{0.1}, len(trials.Row(0))))
			trials.Row(1)[7] = math.NaN()
			copy(trials.Row(2)[48:], trials.Row(2)[:48])

			store := model.NewStore()
			store.SetParam(model.ParamInitialSeed, int64(1))
			require.NoError(t, networks.LoadStateDict(store.RootScope(), network, stateDict(name), dtypes.Float32))
			ofGoodTrials := func(labels, logits []*graph.Node) *graph.Node {
				good := func(x *graph.Node) []*graph.Node { return []*graph.Node{graph.Slice(x, graph.AxisRangeToEnd(2))} }
				return graph.Add(loss.SparseCategoricalCrossEntropyLogits(good(labels[0]), good(logits[0])),
					graph.MulScalar(graph.ReduceAllSum(graph.Square(graph.Slice(logits[0], graph.AxisElem(0)))), 1e-6))
			}
			trainer := train.NewTrainer(Backend(t), store, network.Build, ofGoodTrials, optimizer.Adam().LearningRate(0.03).Done(), nil, nil)
			var last device.Array
			for range 60 {
				metrics, err := trainer.TrainStep(train.Batch{
					Inputs: []*tensors.Tensor{trials.HostTensor(dtypes.Float32)}, Labels: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(labels, count, 1)},
				})
				require.NoError(t, err)
				last, _ = device.Read(metrics[0])
			}
			assert.Less(t, last.Data[0], 0.3)
		})
	}
}

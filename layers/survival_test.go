package layers_test

// Flat, singular, repeated and bad matrices in a batch.

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/checkpoint"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func everyLayer() map[string]Layer {
	norm := func(choose func(l *layers.BatchNorm) *layers.BatchNorm) Layer {
		return func(s scope, x node) node { return choose(layers.NewBatchNorm(s, x)).Done() }
	}
	lie := func(metric manifold.Metric) Layer {
		return norm(func(l *layers.BatchNorm) *layers.BatchNorm { return l.Lie(manifold.NewGeometry(metric)) })
	}
	all := map[string]Layer{
		"SPDLinear": func(s scope, x node) node { return layers.NewSPDLinear(s, x, 2).Done() },
		"blocks": func(s scope, x node) node {
			x = layers.Dropout(s, layers.LearnedShrink(s, layers.TraceNorm(x), 0.1), 0.2)
			return layers.LogEig(layers.Residual(x, layers.RelativeReEig(x, 1e-4)))
		},
		"larger BiMap": func(s scope, x node) node { return layers.LogEig(layers.BiMap(s, x, 5)) },
		"batch norm":   norm(func(l *layers.BatchNorm) *layers.BatchNorm { return l }),
		"domain batch norm": func(s scope, x node) node {
			return layers.NewDomainBatchNorm(s, x, graph.Const(x.Graph(), int32(1)), 2).Done()
		},
		"Lie AIM": lie(manifold.AIM), "Lie LCM": lie(manifold.LCM),
	}
	for _, metric := range allMetrics {
		all["SPDRMLR "+string(metric)] = func(s scope, x node) node { return layers.NewSPDRMLR(s, x, 2).Metric(metric).Done() }
		all["per-class "+string(metric)] = func(s scope, x node) node { return layers.NewPerClassRMLR(s, x, 2).Metric(metric).Done() }
	}
	return all
}

// awkwardTrials all have an average reference, so every covariance is singular. One is flat, one has a flat channel, two are the
// same, and the last is not finite.
func awkwardTrials() device.Array {
	trials := Seed(1).Normal(1, 9, 4, 32)
	for _, trial := range trials.Rows() {
		for t := range 32 {
			trial[96+t] = -trial[t] - trial[32+t] - trial[64+t]
		}
	}
	copy(trials.Row(0), slices.Repeat([]float64{0.1}, 128))
	clear(trials.Row(1)[:32])
	copy(trials.Row(2), trials.Row(3))
	trials.Row(8)[0] = math.NaN()
	return trials
}

// survives puts a layer behind a BiMap, which gets its gradient from the layer's input.
func survives(t *testing.T, name string, layer Layer) {
	store, adam := model.NewStore(), optimizer.Adam().LearningRate(0.05).Done()
	store.SetParam(model.ParamInitialSeed, int64(1))
	step := model.MustNewExec(Backend(t), store, func(s scope, trials node) node {
		store.SetTraining(trials.Graph(), true)
		y := graph.Reshape(layer(s.At("layer"), layers.BiMap(s, layers.Covariance(trials), 4)), 9, -1)
		losses := graph.ReduceMean(graph.Square(graph.Tanh(graph.OneMinus(y))), 1)
		adam.UpdateGraph(s, trials.Graph(), graph.ReduceAllSum(graph.Where(graph.IsFinite(losses), losses, graph.ZerosLike(losses))))
		return losses
	})
	defer step.Finalize()
	var losses device.Array
	for range 20 {
		losses, _ = device.Read(step.MustCall1(awkwardTrials().HostTensor(dtypes.Float32)))
	}
	assert.True(t, ops.Finite(floats.Sum(losses.Data[:8])), "%s: %v", name, losses.Data)
	assert.True(t, math.IsNaN(losses.Data[8]), name)
	for v := range store.IterVariables() {
		if value, err := device.Read(v.MustValue()); err == nil {
			assert.True(t, ops.Finite(floats.Sum(value.Data)), "%s: %s", name, v.Path())
		}
	}
}

func TestTrainingSurvivesInEveryLayer(t *testing.T) {
	for name, layer := range everyLayer() {
		survives(t, name, layer)
	}
}

// These layers use every routine of a solver between them.
func TestTrainingSurvivesOnEverySolver(t *testing.T) {
	EverySolver(t, func(t *testing.T) {
		for _, name := range []string{"SPDRMLR AIM", "SPDRMLR LCM"} {
			survives(t, name, everyLayer()[name])
		}
	})
}

func TestAFlatMatrixGetsTheBiasesAndABadOneNaN(t *testing.T) {
	hollow := []float64{0, 1, 1, 0}
	for _, metric := range allMetrics {
		store := model.NewStore()
		y := forward(t, store, func(s scope, x node) node {
			return layers.NewSPDRMLR(s, layers.Shrink(x, 0.01), 2).Metric(metric).Done()
		},
			device.Stack([][]float64{make([]float64, 4), hollow}, 2, 2))
		assert.Equal(t, valueOf(store, "/biases"), y[:2], metric)
		assert.True(t, math.IsNaN(y[2]), metric)
	}
}

func TestACheckpointRemembersTheSettings(t *testing.T) {
	x, lcm := Seed(1).SPD(4, 3, 1), manifold.NewGeometry(manifold.LCM)
	network := func(head func(*layers.SPDRMLR) *layers.SPDRMLR, norm func(*layers.BatchNorm) *layers.BatchNorm) func(scope, node) node {
		return func(s scope, x node) node {
			return head(layers.NewSPDRMLR(s, norm(layers.NewBatchNorm(s, x)).Done(), 2)).Done()
		}
	}
	untold, untoldNorm := func(l *layers.SPDRMLR) *layers.SPDRMLR { return l }, func(l *layers.BatchNorm) *layers.BatchNorm { return l }
	store, folder := model.NewStore(), t.TempDir()
	want := forward(t, store, network(func(l *layers.SPDRMLR) *layers.SPDRMLR { return l.Metric(manifold.PEM).Theta(0.3).InputPower(0.5) },
		func(l *layers.BatchNorm) *layers.BatchNorm { return l.Lie(lcm) }), x)
	require.NoError(t, checkpoint.Build(store).Dir(folder).MustDone().Save())

	restored := model.NewStore()
	checkpoint.Load(restored).Dir(folder).MustDone()
	assert.Equal(t, want, forward(t, restored, network(untold, untoldNorm), x))
	_, err := model.CallOnce(Backend(t), restored, network(func(l *layers.SPDRMLR) *layers.SPDRMLR { return l.Metric(manifold.AIM) }, untoldNorm), tensorOf(x))
	assert.ErrorContains(t, err, `"metric":"PEM"`)
	_, err = model.CallOnce(Backend(t), restored, func(s scope, x node) node {
		layer := layers.NewSPDRMLR(s.In("below"), x, 2)
		assert.Contains(t, layer.String(), "LEM", "another scope has no note")
		return layer.Done()
	}, tensors.FromValue([][]float64{{1}}))
	assert.NoError(t, err)
}

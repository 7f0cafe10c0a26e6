package layers_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func inTraining(layer Layer) Layer {
	return func(s scope, x node) node {
		s.Store().SetTraining(x.Graph(), true)
		return layer(s, x)
	}
}

func inDomains(domains []int32, adapt bool) Layer {
	return func(s scope, x node) node {
		return layers.NewDomainBatchNorm(s, x, graph.Const(x.Graph(), domains), 3).MeanSteps(8).Adapt(adapt).Done()
	}
}

func TestABadMatrixLeavesTheBatchNormsAsIfItWereAbsent(t *testing.T) {
	good := Seed(1).SPD(5, 3, 1)
	bad := [][]float64{make([]float64, 9), Diagonal(1, math.NaN(), 1).Data, Diagonal(1, math.Inf(1), 1).Data, Diagonal(1, -50, 1).Data}
	for name, layer := range map[string]Layer{
		"plain":   inTraining(func(s scope, x node) node { return layers.NewBatchNorm(s, x).Done() }),
		"domains": inTraining(inDomains([]int32{1}, false)),
	} {
		clean, spoilt := model.NewStore(), model.NewStore()
		want := forward(t, clean, layer, good)
		assert.True(t, math.IsNaN(floats.Sum(forward(t, spoilt, layer, device.Stack(bad, 4, 3)))), "a batch of nothing else")
		got := forward(t, spoilt, layer, device.Stack(slices.Concat(good.Rows(), bad), 9, 3))
		Close(t, want, got[:len(want)], 1e-12, name)
		assert.Equal(t, bad[0], got[len(want):][:9], "a flat matrix stays flat")
		assert.False(t, slices.ContainsFunc(got[len(want)+9:], func(value float64) bool { return !math.IsNaN(value) }))
		for _, path := range []string{"/running_mean", "/running_variance"} {
			Close(t, valueOf(clean, path), valueOf(spoilt, path), 1e-12, name, path)
		}
	}
}

func TestDomainBatchNormAdaptsToANewDomain(t *testing.T) {
	x, store := Seed(1).SPD(6, 3, 0.5), model.NewStore()
	scaled := device.Of(floats.ScaleTo(slices.Clone(x.Data), 1e-6, x.Data), x.Dims...)
	known := forward(t, store, inTraining(inDomains([]int32{0}, false)), x)
	Close(t, known, forward(t, store, inDomains([]int32{0}, false), x), 1e-12, "evaluation uses what training stored")
	for _, stranger := range []int32{2, 3, -1} {
		assert.True(t, math.IsNaN(forward(t, store, inDomains([]int32{stranger}, false), scaled)[0]), stranger)
	}

	Close(t, known, forward(t, store, inDomains([]int32{2}, true), scaled), 1e-9, "the new domain's scale is taken out")
	mixed := device.Stack(slices.Concat(x.Rows()[:3], scaled.Rows()[3:]), 6, 3)
	Close(t, known, forward(t, store, inDomains([]int32{0, 0, 0, 2, 2, 2}, false), mixed), 1e-9, "each row has its own domain")
	assert.Equal(t, []float64{6, 0, 6}, valueOf(store, "/running_count"))
}

func TestDomainBatchNormAdaptsAMatrixAtATime(t *testing.T) {
	store := model.NewStore()
	for _, logarithm := range []float64{1, 2, 6} {
		forward(t, store, inDomains([]int32{0}, true), device.Of([]float64{math.Exp(logarithm)}, 1, 1, 1))
	}
	assert.InDelta(t, math.Exp(3), valueOf(store, "/running_mean")[0], 1e-9)
}

func TestWithInitializerIsObeyed(t *testing.T) {
	store := model.NewStore()
	forward(t, store, func(s scope, x node) node {
		ones := s.WithInitializer(initializer.One)
		x = layers.BiMap(ones.In("map"), x, 2)
		layers.NewSPDRMLR(s.In("usual"), x, 2).Done()
		return graph.Add(layers.NewSPDRMLR(ones.In("shared"), x, 2).Done(), layers.NewPerClassRMLR(ones.In("own"), x, 2).Done())
	}, awkward())
	for path, want := range map[string]float64{"/map/rotation": 1, "/shared/weights": 1, "/shared/biases": 1, "/own/directions": 1, "/shared/reference": 0} {
		assert.Equal(t, []float64{want}, slices.Compact(valueOf(store, path)), path)
	}
	assert.NotContains(t, valueOf(store, "/usual/biases"), 0.0, "GoMLX's default would start them at zero")
}

func TestShrinkTraceNormAndRelativeReEig(t *testing.T) {
	x := Diagonal(3e-12, 1e-12, 0, 0)
	got := Run(t, dtypes.Float64, func(in []node) []node {
		return []node{layers.Shrink(in[0], 0.1), layers.TraceNorm(in[0]), layers.RelativeReEig(in[0], 0.01)}
	}, x)
	for i, want := range []device.Array{Diagonal(2.8e-12, 1e-12, 1e-13, 1e-13), Diagonal(0.75, 0.25, 0, 0), Diagonal(3e-12, 1e-12, 1e-14, 1e-14)} {
		Close(t, want.Data, got[i].Data, 1e-14, i)
	}
}

func TestRankDeficientFeaturesTrainBehindShrink(t *testing.T) {
	const trials, channels, samples = 64, 8, 5
	signals, labels := Seed(1).Normal(1, trials, channels, samples), make([]float64, trials)
	for i := 1; i < trials; i += 2 {
		labels[i] = 1
		floats.Scale(5, signals.Row(i)[:samples])
	}
	store := model.NewStore()
	store.SetParam(model.ParamInitialSeed, int64(1))
	step := stepsOf(t, store, func(s scope, x node) node {
		x = layers.Shrink(layers.TraceNorm(layers.Covariance(graph.ConvertDType(x, dtypes.Float32))), 0.01)
		return graph.ConvertDType(layers.NewSPDRMLR(s, layers.BiMap(s, x, 7), 2).Metric(manifold.LCM).Done(), dtypes.Float64)
	}, optimizer.Adam().LearningRate(0.05).Done(), signals, labels)
	for range 60 {
		step()
	}
	assert.Less(t, step(), 0.1)
}

func TestDomainBatchNormNamesAWrongDomain(t *testing.T) {
	_, err := model.CallOnce(Backend(t), model.NewStore(), (func(scope, node) node)(inDomains([]int32{0, 1}, false)), tensors.FromValue([][][]float64{{{1}}, {{2}}, {{3}}}))
	require.ErrorContains(t, err, "each of the 3 matrices")
}

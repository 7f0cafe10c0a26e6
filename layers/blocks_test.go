package layers_test

import (
	"math"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func TestLieBatchNormAgreesWithSPDLearn(t *testing.T) {
	for _, c := range Golden(t, "lie_batch_norm.json") {
		g := manifold.Geometry{Metric: manifold.Metric(c.Text("metric")), Theta: c.Number("theta"), Alpha: 1, Beta: c.Number("beta")}
		store := storeOf(Arrays{"/bias": c.Array("bias"), "/log_scale": device.Of([]float64{0.25})})
		for _, mode := range []string{"training", "afterwards"} {
			results, err := model.CallOnceN(Backend(t), store, func(s scope, x, cotangent node) []node {
				store.SetTraining(x.Graph(), mode == "training")
				y := layers.NewBatchNorm(s, x).Lie(g).Momentum(0.3).Done()
				return []node{y, ops.Sym(graph.Gradient(graph.ReduceAllSum(graph.Mul(y, cotangent)), x)[0])}
			}, tensorOf(c.Array("X")), tensorOf(c.Array("G")))
			require.NoError(t, err)
			Close(t, c.Object(mode).Array("Y").Data, tensors.MustCopyFlatData[float64](results[0]), 1e-10, g, mode)
			Close(t, Symmetrised(c.Object(mode).Array("dX")).Data, tensors.MustCopyFlatData[float64](results[1]), 1e-10, g, mode)
		}
	}
}

func TestEachBandIsNormalisedByItself(t *testing.T) {
	x, biases := device.Of(Seed(1).SPD(8, 3, 1).Data, 4, 2, 3, 3), Seed(2).Normal(0.3, 2, 3, 3)
	for _, lie := range []manifold.Geometry{{}, manifold.NewGeometry(manifold.LEM)} {
		together := forward(t, storeOf(Arrays{"/bias": biases}), inTraining(func(s scope, x node) node {
			return ops.At(layers.NewBatchNorm(s, x).Lie(lie).Bands(2).Done(), 1, 1)
		}), x)
		store := storeOf(Arrays{"/bias": device.Of(biases.Row(1), 3, 3)})
		Close(t, together, forward(t, store, inTraining(func(s scope, x node) node {
			return layers.NewBatchNorm(s, ops.At(x, 1, 1)).Lie(lie).FrozenBias(true).Done()
		}), x), 1e-12, lie)
		assert.False(t, store.GetVariable("/bias").Trainable)
	}
}

func TestBiMapWeightsAreReadAndSet(t *testing.T) {
	x, store := device.Of(Seed(1).SPD(2, 3, 1).Data, 1, 2, 3, 3), model.NewStore()
	layer := func(s scope, x node) node { return layers.NewBiMap(s, x, 2).Bands(2).Done() }
	isCongruence := func(y []float64, w device.Array) {
		Close(t, Run(t, dtypes.Float64, func(in []node) []node { return []node{ops.Product(ops.T(in[1]), in[0], in[1])} }, x, w)[0].Data, y, 1e-12)
	}
	y := forward(t, store, layer, x)
	w, err := layers.BiMapWeights(Backend(t), store.RootScope(), 2)
	require.NoError(t, err)
	isCongruence(y, device.Of(tensors.MustCopyFlatData[float64](w), 2, 3, 2))

	filters := Seed(2).Normal(1, 2, 3, 2)
	require.NoError(t, layers.SetBiMapWeights(store.RootScope(), tensorOf(filters)))
	isCongruence(forward(t, store, layer, x), filters)
	assert.False(t, store.GetVariable("/filters").Trainable)
	assert.ErrorContains(t, layers.SetBiMapWeights(store.RootScope(), tensorOf(device.Zeros(3, 2))), "do not fit")
}

func TestDropoutSilencesChannelsOnlyInTraining(t *testing.T) {
	x := device.Stack(lists.Map(lists.Range(0, 500), func(int) []float64 { return []float64{2, 1, 1, 2} }), 500, 2)
	dropout, store := func(s scope, x node) node { return layers.Dropout(s, x, 0.2) }, model.NewStore()
	store.SetParam(model.ParamInitialSeed, int64(1))
	assert.Equal(t, x.Data, forward(t, store, dropout, x))
	y := device.Of(forward(t, store, inTraining(dropout), x), 500).Rows()
	assert.InDelta(t, 100, lists.Count(y, func(m []float64) bool { return m[0] < 1e-4 && m[0] > 0 && m[1] == 0 }), 30)
	assert.InDelta(t, 320, lists.Count(y, func(m []float64) bool { return floats.EqualApprox(m, []float64{2.5, 1.25, 1.25, 2.5}, 1e-12) }), 35)
}

func TestDelaysPatchesAndResidual(t *testing.T) {
	got := Run(t, dtypes.Float64, func(in []node) []node {
		return []node{layers.Delays(in[0], 2, 3), layers.Patches(in[0], 3, 2), layers.Residual(in[1], in[1])}
	}, device.Of([]float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 2, 5), Diagonal(2, 3))
	assert.Equal(t, device.Of([]float64{0, 1, 5, 6, 3, 4, 8, 9}, 4, 2), got[0])
	assert.Equal(t, device.Of([]float64{0, 1, 2, 5, 6, 7, 2, 3, 4, 7, 8, 9}, 2, 2, 3), got[1])
	Close(t, Diagonal(4, 9).Data, got[2].Data, 1e-14)
}

func TestWaveletsFindARhythm(t *testing.T) {
	tone := device.Of(lists.Map(lists.Range(0, 200), func(t int) float64 { return math.Sin(2 * math.Pi * 20 * float64(t) / 100) }), 1, 200)
	wavelets := func(s scope, x node) *layers.Wavelets { return layers.NewWavelets(s, x, 100, 10, 20).Widths(0.2, 0.2) }
	power := forward(t, model.NewStore(), func(s scope, x node) node { return wavelets(s, x).Covariance(false) }, tone)
	assert.Greater(t, power[1], 1000*power[0])
	Close(t, power, forward(t, model.NewStore(), func(s scope, x node) node {
		re, im := wavelets(s, x).Done()
		return graph.ReduceMean(graph.Add(graph.Square(re), graph.Square(im)), -1)
	}, tone), 1e-12)

	at := Arrays{X: Seed(1).Normal(1, 2, 2, 40), "/frequencies": device.Of([]float64{3, 4}, 2), "/widths": device.Of([]float64{-3, -4}, 2),
		"/times": device.Of(floats.Span(make([]float64, 10), -0.05, 0.05), 10)}
	CheckGradients(t, Differentiate(t, dtypes.Float64, func(s scope, x node) node { return wavelets(s, x).Length(0.1).Covariance(true) }), at, 2, 4, 4)
}

package layers_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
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

type (
	node  = *graph.Node
	scope = *model.Scope
)

func spdrmlrOf(c Case, classes int) Layer {
	return func(s scope, x node) node {
		return layers.NewSPDRMLR(s, x, classes).Metric(manifold.Metric(c.Text("metric"))).Theta(c.Number("theta")).
			InputTangent(c["input_tangent"] == true).Size(int(c.Number("n"))).Done()
	}
}

// crossEntropy returns a case's mean loss at its own logits, and the gradient there.
func crossEntropy(c Case) (mean float64, gradient device.Array) {
	gradient, labels := c.Array("logits"), c.Array("labels").Data
	for i, row := range device.Of(gradient.Data, len(labels)).Rows() {
		total := floats.LogSumExp(row)
		mean += (total - row[int(labels[i])]) / float64(len(labels))
		for k := range row {
			row[k] = math.Exp(row[k] - total)
		}
		row[int(labels[i])]--
		floats.Scale(1/float64(len(labels)), row)
	}
	return mean, gradient
}

func checkInputGradient(t *testing.T, c Case, got device.Array, tolerance float64) {
	t.Helper()
	if dims := got.Dims; len(dims) > 1 && dims[len(dims)-1] == dims[len(dims)-2] && (c["n"] == nil || c.Number("n") == float64(dims[len(dims)-1])) {
		got = Symmetrised(got)
	}
	Close(t, c.Array("dX").Data, got.Data, tolerance, c["name"], "dX")
}

func checkStep(t *testing.T, c Case, f Differentiable, values, gradients float64) {
	mean, cotangent := crossEntropy(c)
	require.InEpsilon(t, c.Number("loss"), mean, 1e-12)
	logits, got := f(Arrays{X: c.Array("X"), "/reference": c.Array("O"), "/weights": c.Array("W"), "/biases": c.Array("b")}, cotangent)
	assert.Equal(t, c.Array("logits").Dims, logits.Dims)
	Close(t, c.Array("logits").Data, logits.Data, values, c["name"])
	checkInputGradient(t, c, got[X], gradients)
	for key, name := range map[string]string{"dW": "/weights", "db": "/biases", "dO": "/reference", "dX_raw": X} {
		if c[key] != nil && (key != "dO" || c["input_tangent"] == false) {
			Close(t, c.Array(key).Data, got[name].Data, gradients, c["name"], key)
		}
	}
}

func TestSPDRMLRReferenceValues(t *testing.T) {
	run := func(t *testing.T, dtype dtypes.DType, values, gradients float64, wanted func(Case) bool) {
		compiled := map[string]Differentiable{}
		for _, c := range Golden(t, "spdrmlr.json") {
			if key := c.Text("metric") + c.Text("theta") + c.Text("input_tangent") + c.Text("n"); c["kind"] == "step" && wanted(c) {
				if compiled[key] == nil {
					compiled[key] = Differentiate(t, dtype, spdrmlrOf(c, len(c.Array("b").Data)))
				}
				checkStep(t, c, compiled[key], values, gradients)
			}
		}
	}
	BothSolvers(t, func(t *testing.T) {
		run(t, dtypes.Float64, 1e-12, 1e-10, func(Case) bool { return true })
		run(t, dtypes.Float32, 1e-4, 1e-4, func(c Case) bool { return c.Number("n") == 5 })
	})
}

func tensorOf(a device.Array) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(slices.Clone(a.Data), a.Dims...)
}

func labelsOf(values []float64) *tensors.Tensor {
	labels := make([]int32, len(values))
	for i, value := range values {
		labels[i] = int32(value)
	}
	return tensors.FromFlatDataAndDimensions(labels, len(labels), 1)
}

func valueOf(store *model.Store, path string) []float64 {
	return tensors.MustCopyFlatData[float64](store.GetVariable(path).MustValue())
}

func storeOf(values Arrays) *model.Store {
	store := model.NewStore()
	store.SetParam(model.ParamInitialSeed, int64(1))
	for path, value := range values {
		store.VariableWithValue(path, tensorOf(value))
	}
	return store
}

// stepsOf returns a function that takes one step of GoMLX's trainer, and returns the loss before it.
func stepsOf(t *testing.T, store *model.Store, layer Layer, method optimizer.Interface, x device.Array, labels []float64) func() float64 {
	trainer := train.NewTrainer(Backend(t), store, func(s scope, _ any, in []node) []node { return []node{layer(s, in[0])} },
		loss.SparseCategoricalCrossEntropyLogits, method, nil, nil)
	return func() float64 {
		metrics, err := trainer.TrainStep(train.Batch{Inputs: []*tensors.Tensor{tensorOf(x)}, Labels: []*tensors.Tensor{labelsOf(labels)}})
		require.NoError(t, err)
		return tensors.ToScalar[float64](metrics[0])
	}
}

func TestTrajectoriesUnderGoMLXOptimisers(t *testing.T) {
	BothSolvers(t, func(t *testing.T) {
		for _, c := range Golden(t, "spdrmlr.json") {
			if c["kind"] != "trajectory" {
				continue
			}
			method := optimizer.Adam().LearningRate(c.Number("lr")).Epsilon(c.Number("eps")).Done()
			if strings.EqualFold(c.Text("optimizer"), "sgd") {
				method = optimizer.StochasticGradientDescent().WithLearningRate(c.Number("lr")).WithDecay(false).Done()
			}
			store := storeOf(Arrays{"/reference": c.Array("O"), "/weights": c.Array("W"), "/biases": c.Array("b")})
			step := stepsOf(t, store, spdrmlrOf(c, len(c.Array("b").Data)), method, c.Array("X"), c.Array("labels").Data)
			for i, want := range c.Array("losses").Data {
				assert.InEpsilon(t, want, step(), 1e-10, "%s, step %d", c["name"], i)
			}
			for key, path := range map[string]string{"O": "/reference", "W": "/weights", "b": "/biases"} {
				Close(t, c.Object("final").Array(key).Data, valueOf(store, path), 1e-10, c["name"], key)
			}
		}
	})
}

func extensionOf(c Case) Layer {
	metric, theta := manifold.Metric(c.Text("metric")), c.Number("theta")
	if metric == manifold.BWM && theta == 1 { // as SPD Learn reads it
		theta = 0.5
	}
	alpha, beta, channels, power := c.Number("alpha"), c.Number("beta"), int(c.Number("channels")), c.Number("input_power")
	return func(s scope, x node) node {
		if c["layer"] == "SPDLinear" {
			return layers.NewSPDLinear(s, x, int(c.Number("m"))).Metric(metric).Theta(theta).OutputTangent(c["output"] == "none").Done()
		}
		classes := len(c.Object("state_dict").Array("linear.bias").Data)
		return layers.NewSPDRMLR(s, x, classes).Metric(metric).Theta(theta).AlphaBeta(alpha, beta).Channels(channels).InputPower(power).InputTangent(c["input_tangent"] == true).Done()
	}
}

func TestExtensionReferenceValues(t *testing.T) {
	paths := map[string]string{"parametrizations.reference.original": "/reference", "linear.weight": "/weights", "linear.bias": "/biases"}
	pathOf := func(key string) string { return paths[strings.TrimPrefix(key, "rmlr.")] }
	for _, c := range Golden(t, "extensions.json") {
		if c["output"] == "chart" {
			continue
		}
		at := Arrays{X: c.Array("X")}
		for key := range c.Object("state_dict") {
			value := c.Object("state_dict").Array(key)
			if len(value.Dims) == 3 && value.Dims[0] == 1 {
				value.Dims = value.Dims[1:]
			}
			at[pathOf(key)] = value
		}
		var want, cotangent device.Array
		if c["layer"] == "SPDLinear" {
			want, cotangent = c.Array("Y"), c.Array("G")
		} else {
			want = c.Array("logits")
			_, cotangent = crossEntropy(c)
		}
		y, gradients := Differentiate(t, dtypes.Float64, extensionOf(c))(at, cotangent)
		Close(t, want.Data, y.Data, 1e-12, c["name"])
		checkInputGradient(t, c, gradients[X], 1e-10)
		for key := range c.Object("gradients") {
			Close(t, c.Object("gradients").Array(key).Data, gradients[pathOf(key)].Data, 1e-10, c["name"], key)
		}
	}
}

func TestPerClassReferenceValues(t *testing.T) {
	for _, c := range Golden(t, "per_class.json") {
		logP := Run(t, dtypes.Float64, func(in []node) []node { return []node{manifold.Logm(in[0])} }, c.Array("P"))[0]
		logits, _ := Differentiate(t, dtypes.Float64, func(s scope, x node) node {
			return layers.NewPerClassRMLR(s, x, logP.Dims[0]).Metric(manifold.Metric(c.Text("metric"))).Theta(c.Number("theta")).AlphaBeta(c.Number("alpha"), c.Number("beta")).Done()
		})(Arrays{X: c.Array("X"), "/reference": logP, "/directions": c.Array("A")}, c.Array("logits"))
		Close(t, c.Array("logits").Data, logits.Data, 1e-12, c["name"])
	}
}

func TestBlockReferenceValues(t *testing.T) {
	for _, c := range Golden(t, "blocks.json") {
		at, layer := Arrays{}, Layer(nil)
		switch c["block"] {
		case "covariance":
			layer = Stateless(layers.Covariance)
		case "reeig":
			layer = func(_ scope, x node) node { return layers.ReEig(x, c.Number("threshold")) }
		case "logeig":
			layer = Stateless(layers.LogEig)
		case "bimap": // its W is unconstrained, so this is BiMap's product without its parametrisation
			at["/W"], layer = c.Array("W"), func(s scope, x node) node {
				return ops.Congruence(x, s.VariableWithShape("W", tensorOf(c.Array("W")).Shape()).NodeValue(x))
			}
		default:
			continue
		}
		at[X] = c.Array("X")
		y, gradients := Differentiate(t, dtypes.Float64, layer)(at, c.Array("G"))
		Close(t, c.Array("Y").Data, y.Data, 1e-12, c["name"])
		if checkInputGradient(t, c, gradients[X], 1e-10); c["dW"] != nil {
			Close(t, c.Array("dW").Data, gradients["/W"].Data, 1e-10, "dW")
		}
	}
}

func TestBatchNormReferenceValues(t *testing.T) {
	for _, c := range Golden(t, "blocks.json") {
		if c["block"] != "batch_norm" {
			continue
		}
		before, after := c.Object("running_before"), c.Object("running_after")
		store := storeOf(Arrays{"/bias": c.Array("O"), "/log_scale": c.Array("log_s"), "/running_mean": before.Array("mean"), "/running_variance": before.Array("var")})
		const converged = 24 // steps reach the mean that the reference reached in 100, and compile sooner
		results, err := model.CallOnceN(Backend(t), store, func(s scope, x, cotangent node) []node {
			store.SetTraining(x.Graph(), true)
			y := layers.NewBatchNorm(s, x).MeanSteps(min(int(c.Number("mean_iterations")), converged)).Done()
			return append(graph.Gradient(graph.ReduceAllSum(graph.Mul(y, cotangent)), x, s.GetVariable("bias").NodeValue(x), s.GetVariable("log_scale").NodeValue(x)), y)
		}, tensorOf(c.Array("X")), tensorOf(c.Array("G")))
		require.NoError(t, err)
		checkInputGradient(t, c, device.Of(tensors.MustCopyFlatData[float64](results[0]), c.Array("X").Dims...), 1e-10)
		for i, key := range []string{"dO", "dlog_s", "Y"} {
			Close(t, c.Array(key).Data, tensors.MustCopyFlatData[float64](results[1+i]), 1e-10, c["name"], key)
		}
		Close(t, after.Array("mean").Data, valueOf(store, "/running_mean"), 1e-10, c["name"], "running mean")
		Close(t, after.Array("var").Data, valueOf(store, "/running_variance"), 1e-10, c["name"], "running variance")

		y, err := model.CallOnce(Backend(t), store, func(s scope, x node) node { return layers.NewBatchNorm(s, x).Done() }, tensorOf(c.Array("X_eval")))
		require.NoError(t, err)
		Close(t, c.Array("Y_eval").Data, tensors.MustCopyFlatData[float64](y), 1e-10, c["name"], "evaluation")
	}
}

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

var cpuAIMSteps = []work{
	{Kind: "AIM", Batch: 256, N: 8}, {Kind: "AIM", Batch: 256, N: 22}, {Kind: "AIM", Batch: 64, N: 64},
	{Kind: "AIM", Batch: 32, N: 128}, {Kind: "AIM", Batch: 8, N: 400},
}

// gpuAIMSteps has larger batches, which a GPU needs, and no n above 128, where its solver stops.
var gpuAIMSteps = []work{
	{Kind: "AIM", Batch: 256, N: 22}, {Kind: "AIM", Batch: 4096, N: 22}, {Kind: "AIM", Batch: 64, N: 64},
	{Kind: "AIM", Batch: 1024, N: 64}, {Kind: "AIM", Batch: 256, N: 128},
}

// steps times a training step on each vector instruction set of this processor.
func (b *bench) steps() {
	kernels, rows := []string{"native"}, cpuAIMSteps
	switch all := solver.Kernels(); *backendName {
	case "cpu":
		kernels = all[min(2, len(all)-1):]
	case "cuda":
		rows = gpuAIMSteps
	}
	header("A training step: forward, backward and Adam, in milliseconds. LEM, PEM and LCM include the gradient to the input.",
		"step", "dtype", "SPD Learn", "JAX", "solver", "spdrmlr", "against the faster", "against SPD Learn")
	for _, kind := range []string{"LEM", "PEM", "LCM", "SPDNet"} {
		rows = append(rows, work{Kind: kind, Batch: 256, N: 22})
	}
	for _, w := range rows {
		for _, w.DType = range []string{"float32", "float64"} {
			if name := fmt.Sprintf("%s, %d of %d×%[3]d", w.Kind, w.Batch, w.N); strings.Contains(name, *only) {
				b.stepRows(name, w, kernels)
			}
		}
	}
}

func (b *bench) stepRows(name string, w work, kernels []string) {
	dtype, timers := dtypes.MapOfNames[w.DType], []timer{b.peerTimer("step_spd_learn.py", w)}
	if w.Kind != "SPDNet" {
		timers = append(timers, b.peerTimer("step_jax.py", w))
	}
	peers, solvers := len(timers), []string(nil)
	defer os.Unsetenv(solver.KernelVariable)
	for _, kernel := range kernels {
		check(os.Setenv(solver.KernelVariable, kernel))
		timers = append(timers, ownTimer(b.trainingStep(w, dtype)))
		solvers = append(solvers, must(backend.Describe(b.be, dtype, w.N)).Solver)
	}
	medians, jax := inTurn(*rounds, timers...), "–"
	if peers > 1 {
		jax = figure(medians[1])
	}
	for i, own := range medians[peers:] {
		row(name, w.DType, figure(medians[0]), jax, solvers[i], figure(own),
			times(slices.Min(medians[:peers])/own), times(medians[0]/own))
	}
}

func (b *bench) trainingStep(w work, dtype dtypes.DType) func() {
	architecture := head.Architecture{Kind: models.SPDNet, Geometry: manifold.NewGeometry(manifold.LEM), Dims: []int{16, 8}}
	if w.Kind != "SPDNet" {
		geometry := manifold.Geometry{Metric: manifold.Metric(w.Kind), Theta: 0.5, Alpha: 1}
		architecture = head.Architecture{Kind: models.RMLR, Geometry: geometry}
	}
	build := func(scope *model.Scope, x *graph.Node) *graph.Node { return architecture.Build(scope, x, classes) }
	input := device.Stack(synthetic(w.Batch, w.N, 0).Matrices, w.Batch, w.N)
	return b.compiledStep(build, input, dtype, w.Kind != "AIM" && w.Kind != "SPDNet")
}

// compiledStep returns a training step that is one compiled call, as a user of the layer would write it, with the data
// already on the device. If toInput is set, it computes the gradient to the input too.
func (b *bench) compiledStep(build func(*model.Scope, *graph.Node) *graph.Node, input device.Array, dtype dtypes.DType,
	toInput bool) func() {
	classOf := make([]int32, input.Dims[0])
	for i := range classOf {
		classOf[i] = int32(i % classes)
	}
	x, labels := must(input.Tensor(b.be, 0, dtype)), tensors.FromFlatDataAndDimensions(classOf, len(classOf), 1)
	adam := optimizer.Adam().Done()
	step := must(model.NewExec(b.be, model.NewStore(), func(scope *model.Scope, x, labels *graph.Node) []*graph.Node {
		scope.Store().SetTraining(x.Graph(), true)
		value := crossEntropy(labels, build(scope, x))
		results := []*graph.Node{value}
		if toInput {
			results = append(results, graph.Gradient(value, x)...)
		}
		adam.UpdateGraph(scope, x.Graph(), value)
		return results
	}))
	return func() {
		results := must(step.Call(x, labels))
		if value := must(device.Read(results[0])).Data[0]; !(value < 100) { // NaN, or training has diverged.
			panic(fmt.Errorf("on an input of shape %v, the loss is %g", input.Dims, value))
		}
		device.Free(results...)
	}
}

func crossEntropy(labels, logits *graph.Node) *graph.Node {
	return graph.ReduceAllMean(loss.SparseCategoricalCrossEntropyLogits([]*graph.Node{labels}, []*graph.Node{logits}))
}

// Command tsmnet trains a network from signals to classes, and adapts it to a new subject without that subject's labels.
// The network follows TSMNet (R. J. Kobler, J. Hirayama, Q. Zhao and M. Kawanabe, NeurIPS 2022). The subjects are simulated.
//
//	go run ./examples/tsmnet
package main

import (
	"fmt"
	"log"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	gomlx "github.com/gomlx/gomlx/ml/layers"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/layers"
)

// A batchNorm takes matrices, and the subject of each.
type batchNorm func(scope *model.Scope, x, subject *graph.Node) *graph.Node

func plain(scope *model.Scope, x, _ *graph.Node) *graph.Node {
	return layers.NewBatchNorm(scope, x).Done()
}

// With Adapt, the statistics of a subject go on learning after training, from whatever trials pass through.
func bySubject(scope *model.Scope, x, subject *graph.Node) *graph.Node {
	return layers.NewDomainBatchNorm(scope, x, subject, knownSubjects+1).Adapt(true).Done()
}

// network takes signals (trials, channels, samples) to logits.
func network(scope *model.Scope, signals, subject *graph.Node, norm batchNorm) *graph.Node {
	const bands, taps, sources, size = 2, 9, 10, 6
	x := graph.InsertAxes(signals, -1)
	x = gomlx.Convolution(scope.In("temporal"), x).Channels(bands).KernelSizePerAxis(1, taps).UseBias(false).Done()
	x = gomlx.Convolution(scope.In("spatial"), x).Channels(sources).KernelSizePerAxis(channels, 1).UseBias(false).Done()
	x = layers.Covariance(graph.Transpose(graph.Squeeze(x, 1), 1, 2))
	x = layers.RelativeReEig(layers.BiMap(scope.In("bimap"), layers.Shrink(x, 1e-3), size), 1e-4)
	return layers.NewSPDRMLR(scope.In("head"), norm(scope.In("norm"), x, subject), classes).Done()
}

// accuracyOnANewSubject trains on the known subjects, and scores one more.
func accuracyOnANewSubject(be compute.Backend, norm batchNorm, seed uint64) (float64, error) {
	const steps, batchSize, testSize = 120, 48, 400
	world := newSimulation(seed)
	store := model.NewStore()
	defer store.Finalize()
	store.SetParam(model.ParamInitialSeed, int64(seed))
	trainer := train.NewTrainer(be, store, func(scope *model.Scope, _ any, in []*graph.Node) []*graph.Node {
		return []*graph.Node{network(scope, in[0], in[1], norm)}
	}, loss.SparseCategoricalCrossEntropyLogits, optimizer.Adam().LearningRate(0.02).Done(), nil, nil)
	for range steps {
		signals, subjects, labels := world.trials(batchSize, 0, knownSubjects)
		batch := train.Batch{Inputs: []*tensors.Tensor{signals, subjects}, Labels: []*tensors.Tensor{labels}}
		if _, err := trainer.TrainStep(batch); err != nil {
			return 0, err
		}
	}

	signals, subjects, labels := world.trials(testSize, knownSubjects, knownSubjects+1)
	accuracy, err := model.CallOnce(be, store, func(scope *model.Scope, signals, subjects, labels *graph.Node) *graph.Node {
		answers := graph.ArgMax(network(scope, signals, subjects, norm), 1)
		return graph.ReduceAllMean(graph.ConvertDType(graph.Equal(answers, graph.Squeeze(labels, 1)), signals.DType()))
	}, signals, subjects, labels)
	if err != nil {
		return 0, err
	}
	return float64(tensors.ToScalar[float32](accuracy)), nil
}

func main() {
	be, err := backend.Open(backend.Default)
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	show := func(name string, norm batchNorm) {
		accuracy, err := accuracyOnANewSubject(be, norm, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %.0f%% on a new subject\n", name, 100*accuracy)
	}
	show("one batch norm for all", plain)
	show("a batch norm for each subject", bySubject)
}

// Command tsmnet trains a network from signals to classes, and adapts it to a new subject without that subject's labels.
// The network is TSMNet (R. J. Kobler, J. Hirayama, Q. Zhao and M. Kawanabe, NeurIPS 2022). The subjects are simulated.
//
//	go run ./examples/tsmnet
package main

import (
	"fmt"
	"log"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/networks"
)

// A modelFunction takes trials (batch, channels, samples), and the subject of each, to logits.
type modelFunction = func(scope *model.Scope, trials, subjects *graph.Node) *graph.Node

func smallTSMNet() networks.TSMNet {
	network := networks.NewTSMNet(classes)
	network.TemporalFilters, network.Taps, network.SpatialFilters, network.Size = 2, 9, 10, 6
	network.Head = networks.SPDRMLR(manifold.NewGeometry(manifold.LEM))
	// With Adapt, the statistics of a subject go on learning after training, from whatever trials pass through.
	network.Domains, network.Adapt = knownSubjects+1, true
	return network
}

func plain(scope *model.Scope, trials, _ *graph.Node) *graph.Node {
	network := smallTSMNet()
	network.Domains, network.Adapt = 0, false
	return network.Build(scope, trials)
}

var bySubject = smallTSMNet().BuildByDomain

// accuracyOnANewSubject trains on the known subjects, and scores one more.
func accuracyOnANewSubject(be compute.Backend, network modelFunction, seed uint64) (float64, error) {
	const steps, batchSize, testSize = 120, 48, 400
	world := newSimulation(seed)
	store := model.NewStore()
	defer store.Finalize()
	store.SetParam(model.ParamInitialSeed, int64(seed))
	adam := optimizer.Adam().LearningRate(0.02).Done()
	trainer := train.NewTrainer(be, store, network, loss.SparseCategoricalCrossEntropyLogits, adam, nil, nil)
	for range steps {
		signals, subjects, labels := world.trials(batchSize, 0, knownSubjects)
		batch := train.Batch{Inputs: []*tensors.Tensor{signals, subjects}, Labels: []*tensors.Tensor{labels}}
		if _, err := trainer.TrainStep(batch); err != nil {
			return 0, err
		}
	}

	signals, subjects, labels := world.trials(testSize, knownSubjects, knownSubjects+1)
	accuracy, err := model.CallOnce(be, store, func(scope *model.Scope, signals, subjects, labels *graph.Node) *graph.Node {
		answers := graph.ArgMax(network(scope, signals, subjects), 1)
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
	show := func(name string, network modelFunction) {
		accuracy, err := accuracyOnANewSubject(be, network, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %.0f%% on a new subject\n", name, 100*accuracy)
	}
	show("one batch norm for all", plain)
	show("a batch norm for each subject", bySubject)
}

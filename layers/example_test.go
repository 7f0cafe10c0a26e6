package layers_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/checkpoint"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func ExampleNewSPDRMLR() {
	be, err := backend.Open("cpu")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()

	matrices := [][][]float32{{{2, 1}, {1, 2}}, {{1, 0}, {0, 3}}}
	logits, err := model.CallOnce(be, model.NewStore(), func(scope *model.Scope, x *graph.Node) *graph.Node {
		layer := layers.NewSPDRMLR(scope, x, 3).Metric(manifold.AIM)
		fmt.Println(layer)
		return layer.Done()
	}, matrices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(logits.Shape())
	// Output:
	// SPDRMLR(n=2, outputs=3, metric=AIM, theta=1, input_tangent=false)
	// (Float32)[2, 3]
}

// A learned spatial filter feeds the layer, and GoMLX's trainer fits both.
func ExampleNewSPDRMLR_behindATrainableLayer() {
	be, err := backend.Open("cpu")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()

	network := func(scope *model.Scope, _ any, inputs []*graph.Node) []*graph.Node {
		x := layers.BiMap(scope.In("filter"), layers.Covariance(inputs[0]), 2)
		return []*graph.Node{layers.NewSPDRMLR(scope.In("head"), x, 2).Metric(manifold.AIM).Done()}
	}
	store := model.NewStore()
	store.SetParam(model.ParamInitialSeed, int64(1))
	trainer := train.NewTrainer(be, store, network, loss.SparseCategoricalCrossEntropyLogits, optimizer.Adam().LearningRate(0.05).Done(), nil, nil)

	// In every second trial, the last channel is twice as loud.
	const trials, channels, samples = 32, 4, 100
	random := rand.New(rand.NewPCG(1, 1))
	var metrics []*tensors.Tensor
	for range 100 {
		signals, labels := make([]float32, trials*channels*samples), make([]int32, trials)
		for i := range signals {
			trial, channel := i/(channels*samples), i/samples%channels
			signals[i], labels[trial] = float32(random.NormFloat64()), int32(trial%2)
			if channel == channels-1 && labels[trial] == 1 {
				signals[i] *= 2
			}
		}
		metrics, err = trainer.TrainStep(train.Batch{
			Inputs: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(signals, trials, channels, samples)},
			Labels: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(labels, trials, 1)},
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("learned:", tensors.ToScalar[float32](metrics[0]) < 0.1)
	// Output: learned: true
}

// A checkpoint remembers the metric, so the layer that loads it need not be told.
func ExampleNewSPDRMLR_checkpoint() {
	be, err := backend.Open(backend.Default)
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	folder, err := os.MkdirTemp("", "checkpoint")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	x := [][]float32{{2, 1}, {1, 2}}

	trained := model.NewStore()
	model.MustCallOnce(be, trained, func(scope *model.Scope, x *graph.Node) *graph.Node {
		return layers.NewSPDRMLR(scope, x, 3).Metric(manifold.LCM).Done()
	}, x)
	if err := checkpoint.Build(trained).Dir(folder).MustDone().Save(); err != nil {
		log.Fatal(err)
	}

	loaded := model.NewStore()
	checkpoint.Load(loaded).Dir(folder).MustDone()
	model.MustCallOnce(be, loaded, func(scope *model.Scope, x *graph.Node) *graph.Node {
		layer := layers.NewSPDRMLR(scope, x, 3)
		fmt.Println(layer)
		return layer.Done()
	}, x)
	// Output: SPDRMLR(n=2, outputs=3, metric=LCM, theta=1, input_tangent=false)
}

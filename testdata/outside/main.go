// Command outside is a program of someone else's, in a module of its own. .ci/outside builds it with several versions of GoMLX
// and for several systems. On each backend that it is given, it predicts with an embedded model and trains the layer.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

//go:embed model.safetensors
var saved []byte

func main() {
	for _, name := range os.Args[1:] {
		be := must(backend.Open(name))
		info := must(backend.Describe(be, dtypes.Float64, 4))
		if info.Kernel != "native" {
			log.Fatalf("%s has the portable solver, because %s", name, info.WhyPortable)
		}
		learn(be)
		fmt.Fprintf(os.Stderr, "%s/%s, %s backend, %s solver\n", runtime.GOOS, runtime.GOARCH, name, info.Solver)
		fmt.Printf("%.9f\n", predict(be))
	}
}

func predict(be compute.Backend) []float64 {
	m := must(models.Read(be, bytes.NewReader(saved)))
	defer m.Close()
	n := m.Spec().Conditioning.Size
	x := make([]float64, n*n)
	for i := range x {
		x[i] = math.Pow(0.3, math.Abs(float64(i/n-i%n)))
	}
	return must(m.PredictMatrix(x, "")).Rows[0].Outputs
}

func learn(be compute.Backend) {
	network := func(scope *model.Scope, _ any, in []*graph.Node) []*graph.Node {
		x := layers.NewBatchNorm(scope.In("norm"), layers.BiMap(scope.In("map"), in[0], 2)).Done()
		return []*graph.Node{layers.NewSPDRMLR(scope.In("head"), x, 2).Metric(manifold.AIM).Done()}
	}
	trainer := train.NewTrainer(be, model.NewStore(), network, loss.SparseCategoricalCrossEntropyLogits,
		optimizer.Adam().LearningRate(0.1).Done(), nil, nil)
	var metrics []*tensors.Tensor
	for range 40 {
		metrics = must(trainer.TrainStep(train.Batch{
			Inputs: []*tensors.Tensor{tensors.FromValue([][][]float32{{{2, 1}, {1, 2}}, {{1, 0}, {0, 3}}})},
			Labels: []*tensors.Tensor{tensors.FromValue([][]int32{{0}, {1}})},
		}))
	}
	if cost := tensors.ToScalar[float32](metrics[0]); !(cost < 0.1) {
		log.Fatalf("the loss stayed at %g", cost)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

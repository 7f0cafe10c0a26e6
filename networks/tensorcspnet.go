package networks

import (
	"fmt"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/layers"
)

// TensorCSPNet is the network of C. Ju and C. Guan, "Tensor-CSPNet: A Novel Geometric Deep Learning Framework for Motor Imagery
// Classification", IEEE TNNLS 2022:
//
//	the covariance of each band and patch → a BiMap for each → ReEig → … → batch norm → ReEig → logarithm → linear → linear
//
// It takes a filter bank, (batch, bands, channels, time).
type TensorCSPNet struct {
	Outputs int
	Patches int
	// Sizes are what the BiMaps map to, in turn. Their weights are not kept orthonormal.
	Sizes    []int
	Momentum float64 // the batch norm's
	// Features is the width of the paper's head, and Hidden puts two layers with a ReLU into it.
	Features int
	Hidden   bool
	Head     Head // nil for the paper's
}

// NewTensorCSPNet returns the default settings.
func NewTensorCSPNet(outputs int) TensorCSPNet {
	return TensorCSPNet{Outputs: outputs, Patches: 4, Sizes: []int{36, 22}, Momentum: 0.1, Features: 16}
}

// Build implements Network.
func (n TensorCSPNet) Build(scope *model.Scope, trials *Node) *Node {
	checkTrials("TensorCSPNet", trials, 4)
	return eachApart(patchCovariances(trials, n.Patches), func(x *Node) *Node {
		x = Reshape(x, x.Shape().Dim(0), -1, x.Shape().Dim(-1), x.Shape().Dim(-1))
		for i, size := range n.Sizes {
			if i > 0 {
				x = ops.UnlessFlat(x, layers.ReEig(x, thresholdOf(scope, x, 0)))
			}
			x = layers.NewBiMap(scope.At("bimap%d", i), x, size).Bands(x.Shape().Dim(1)).Unconstrained(true).Done()
		}
		x = layers.NewBatchNorm(scope.At("norm"), x).MeanOnly(true).Momentum(n.Momentum).Done()
		return n.Head.afterReEig(n.head, scope, x, thresholdOf(scope, x, 0), n.Outputs)
	})
}

// head starts with the paper's temporal convolution. That spans all the patches, so it is a linear layer.
func (n TensorCSPNet) head(scope *model.Scope, logarithms *Node, outputs int) *Node {
	x := linear(scope.At("temporal"), ops.Flattened(logarithms), n.Features)
	for i := 0; n.Hidden && i < 2; i++ {
		x = activation.Relu(linear(scope.At("hidden%d", i), x, n.Features))
	}
	return linear(scope, x, outputs)
}

func (n TensorCSPNet) load(s *stateDict) {
	module := func(place int) string { return fmt.Sprint("bimap_block.", place) }
	for i, size := range n.Sizes {
		s.biMap(module(2*i), fmt.Sprint("bimap", i))
		if i == len(n.Sizes)-1 {
			s.batchNorm(module(2*i+2), "norm", size)
		}
	}
	if !s.takesHead(n.Head, "temporal_block", "final_layers") {
		return
	}
	s.linear("temporal_block", "head/temporal")
	if !n.Hidden {
		s.linear("final_layers", headScope)
		return
	}
	s.linear("final_layers.0", "head/hidden0")
	s.linear("final_layers.2", "head/hidden1")
	s.linear("final_layers.4", headScope)
}

package networks

import (
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/layers"
)

// GREEN is the network of J. Paillard, J. F. Hipp and D. A. Engemann, "GREEN: A lightweight architecture using learnable wavelets and
// Riemannian geometry for biomarker exploration with EEG signals", Patterns 2025:
//
//	wavelets → covariances → learned shrinkage → BiMaps → LogEig → centring → (batch norm → dropout → linear → GELU) × …
type GREEN struct {
	Outputs int
	// Rate is the trials', in hertz.
	Rate float64
	// The wavelets start at these Frequencies, each two periods wide. Length and Stride are those of layers.Wavelets.
	Frequencies []float64
	Length      float64
	Stride      int
	// Crossed makes one covariance of all the wavelets, in place of one for each.
	Crossed bool
	// Shrinkage is where the learned share starts. With 0 there is none.
	Shrinkage float64
	// Sizes are what the BiMaps map to, if there are any.
	Sizes []int
	// The rest is for the paper's head. Momentum is that of the running mean that centres the logarithms; with 0 they are not centred.
	Momentum, Dropout float64
	Hidden            []int
	Head              Head // nil for the paper's
}

// NewGREEN returns the default settings, for trials with so many samples to a second. Its ten wavelets start from 1 to 8 Hz.
func NewGREEN(outputs int, rate float64) GREEN {
	return GREEN{
		Outputs: outputs, Rate: rate, Frequencies: floats.LogSpan(make([]float64, 10), 1, 8), Length: 0.5, Stride: 1,
		Shrinkage: 1 / (1 + math.Exp(3)), Momentum: 0.9, Dropout: 0.5, Hidden: []int{8},
	}
}

// Build implements Network.
func (n GREEN) Build(scope *model.Scope, trials *Node) *Node {
	checkTrials("GREEN", trials, 3)
	return eachApart(trials, func(x *Node) *Node {
		widths := lists.Map(n.Frequencies, func(hertz float64) float64 { return 2 / hertz })
		x = layers.NewWavelets(scope.At("wavelets"), x, n.Rate, n.Frequencies...).Widths(widths...).Length(n.Length).Stride(n.Stride).
			Covariance(n.Crossed)
		if n.Shrinkage != 0 {
			x = layers.LearnedShrink(scope, x, n.Shrinkage)
		}
		for i, size := range n.Sizes {
			x = layers.BiMap(scope.At("bimap%d", i), x, size)
		}
		return n.Head.or(n.head, scope, x, n.Outputs)
	})
}

func (n GREEN) head(scope *model.Scope, x *Node, outputs int) *Node {
	x = ops.Flattened(layers.LogEig(x))
	if n.Momentum != 0 {
		mean := ops.Variable(scope, "running_mean", initializer.Zero, x, x.Shape().Dim(1)).SetTrainable(false)
		if scope.IsTraining(x.Graph()) {
			follow(mean, ReduceMean(x, 0), n.Momentum)
		}
		x = Sub(x, InsertAxes(mean.NodeValue(x), 0))
	}
	for i, width := range append(slices.Clip(n.Hidden), outputs) {
		if i > 0 {
			x = activation.Gelu(x)
		}
		x = linear(scope.At("linear%d", i), dropout(scope, standardised(scope.At("norm%d", i), x), n.Dropout), width)
	}
	return x
}

func (n GREEN) load(s *stateDict) {
	s.skip("foi_init", "fwhm_init")
	s.set("conv_layers.0.foi", "wavelets/frequencies", len(n.Frequencies))
	s.set("conv_layers.0.fwhm", "wavelets/widths", len(n.Frequencies))
	s.set("conv_layers.0.tt", "wavelets/times", int(n.Length*n.Rate))
	if n.Shrinkage != 0 {
		s.set("spd_layers.0.shrinkage_logit", "shrinkage")
	}
	for i := range n.Sizes {
		s.biMap(fmt.Sprint("spd_layers.", i+1), fmt.Sprint("bimap", i))
	}
	if !s.takesHead(n.Head, "proj", "head") {
		return
	}
	if n.Momentum != 0 { // Before any training, all the wavelets share one mean.
		s.repeat("proj.1.running_mean", s.dim("head.0.weight", 0))
		s.set("proj.1.running_mean", "head/running_mean", -1)
	}
	modules := lists.Either(n.Dropout > 0, 4, 3) // to each layer
	for i := range len(n.Hidden) + 1 {
		s.standardised(fmt.Sprint("head.", modules*i), fmt.Sprint("head/norm", i))
		s.linear(fmt.Sprint("head.", modules*(i+1)-2), fmt.Sprint("head/linear", i))
	}
}

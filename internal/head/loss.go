package head

import (
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/layers"
)

var errNotFinite = option.Text("the loss is not finite: try %s, or an %s nearer to 0", option.DType.Is("float64"), option.Theta)

// A loss is cross-entropy, or for regression half the squared error.
type loss struct{ regression bool }

func (p *Problem) loss() loss { return loss{p.Task.Regression || p.Ridge} }

// penalised is Σ weight · loss + λ/2 ‖W‖². Rows that are held out, or padding, have the weight 0.
func (l loss) penalised(scope *model.Scope, outputs, targets, rowWeights, l2 *Node) *Node {
	weights := scope.GetVariable(layers.WeightsVariable)
	if weights == nil {
		weights = scope.GetVariable(layers.DirectionsVariable)
	}
	return Add(device.Total(dot(rowWeights, l.ofRows(outputs, targets))), penalty(l2, weights.NodeValue(l2)))
}

// penalty sums over the given axes, or else over all.
func penalty(l2, weights *Node, axes ...int) *Node {
	return Mul(MulScalar(l2, 0.5), ReduceSum(Square(weights), axes...))
}

// ofRows takes rows of logits and one-hot targets, or of estimates and targets.
func (l loss) ofRows(outputs, targets *Node) *Node {
	if l.regression {
		return MulScalar(ReduceSum(Square(Sub(outputs, targets)), 1), 0.5)
	}
	shifted := Sub(outputs, StopGradient(ReduceAndKeep(outputs, ReduceMax, 1)))
	return Sub(Log(ReduceSum(Exp(shifted), 1)), ReduceSum(Mul(targets, shifted), 1))
}

// onFeatures is SPDRMLR on rows of tangent vectors. They are known to be finite, which spares each step the layer's look at them.
func onFeatures(scope *model.Scope, features *Node, outputs int) *Node {
	valueOf := func(name string, dims ...int) *Node {
		return scope.VariableWithShape(name, shapes.Make(features.DType(), dims...)).NodeValue(features)
	}
	return Add(solver.Inner(features, valueOf(layers.WeightsVariable, outputs, features.Shape().Dim(1))),
		InsertAxes(valueOf(layers.BiasesVariable, outputs), 0))
}

func dot(a, b *Node) *Node { return Einsum("i,i->", a, b) }

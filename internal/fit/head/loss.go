package head

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/layers"
)

var errNotFinite = option.LazyError("the loss is not finite: try %s, or an %s nearer to 0", option.DType.Is("float64"), option.Theta)

// A loss is cross-entropy, or for regression half the squared error.
type loss struct{ regression bool }

func (p *Problem) loss() loss { return loss{p.Task.Regression} }

// penalised is Σ weight · loss + λ/2 ‖W‖². Rows that are held out, or padding, have the weight 0.
func (l loss) penalised(scope *model.Scope, outputs, targets, rowWeights, l2 *Node) *Node {
	weights := scope.GetVariable(layers.WeightsVariable)
	if weights == nil {
		weights = scope.GetVariable(layers.DirectionsVariable)
	}
	return Add(device.Total(dot(rowWeights, l.ofRows(outputs, targets))), penalty(l2, weights.NodeValue(l2)))
}

// penalty is λ/2 ‖W‖².
func penalty(l2, weights *Node) *Node { return Mul(MulScalar(l2, 0.5), ReduceAllSum(Square(weights))) }

// ofRows returns the loss of each row, from logits and one-hot targets or from estimates and targets.
func (l loss) ofRows(outputs, targets *Node) *Node {
	if l.regression {
		return MulScalar(ReduceSum(Square(Sub(outputs, targets)), 1), 0.5)
	}
	shifted := Sub(outputs, StopGradient(ReduceAndKeep(outputs, ReduceMax, 1)))
	return Sub(Log(ReduceSum(Exp(shifted), 1)), ReduceSum(Mul(targets, shifted), 1))
}

func dot(a, b *Node) *Node { return Einsum("i,i->", a, b) }

package train

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/layers"
)

// The paths of the last layer's variables.
const (
	referencePath = "/" + layers.ReferenceVariable
	weightsPath   = "/" + layers.WeightsVariable
	biasesPath    = "/" + layers.BiasesVariable
)

// penalisedLoss is Σ weight · loss + λ/2 ‖W‖², where a row's loss is cross-entropy or half the squared error.
// Rows that are held out, or padding, have the weight 0.
func (e *engine) penalisedLoss(scope *model.Scope, outputs, targets, rowWeights, l2 *Node) *Node {
	var losses *Node
	if e.Task == regress {
		losses = MulScalar(ReduceSum(Square(Sub(outputs, targets)), 1), 0.5)
	} else {
		losses = crossEntropy(outputs, targets)
	}
	penalised := scope.GetVariable(layers.WeightsVariable)
	if penalised == nil {
		penalised = scope.GetVariable(layers.DirectionsVariable)
	}
	return Add(device.Total(dot(rowWeights, losses)), Mul(MulScalar(l2, 0.5), ReduceAllSum(Square(penalised.NodeValue(l2)))))
}

// crossEntropy takes rows of logits and of one-hot targets.
func crossEntropy(logits, targets *Node) *Node {
	shifted := Sub(logits, StopGradient(ReduceAndKeep(logits, ReduceMax, 1)))
	return Sub(Log(ReduceSum(Exp(shifted), 1)), ReduceSum(Mul(targets, shifted), 1))
}

// onFeatures is SPDRMLR on rows of tangent vectors.
func onFeatures(scope *model.Scope, features *Node, outputs int) *Node {
	return layers.NewSPDRMLR(scope, features, outputs).InputTangent(true).Size(ops.Side(features.Shape().Dim(1))).Done()
}

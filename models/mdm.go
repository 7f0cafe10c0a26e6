package models

import (
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// nearestMean gives each class the logit −d(X, P)², where the class's reference P is its Fréchet mean.
func nearestMean(scope *model.Scope, x *Node, classes int) *Node {
	n := x.Shape().Dim(-1)
	logMeans := scope.VariableWithShape(layers.ReferenceVariable, shapes.Make(x.DType(), classes, n, n)).NodeValue(x)
	logits := make([]*Node, classes)
	for k := range logits {
		logits[k] = Neg(ReduceSum(Square(manifold.NewGeometry(manifold.AIM).Log(x, ops.At(logMeans, 0, k))), 1, 2))
	}
	return Stack(logits, 1)
}

package layers

import (
	"fmt"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Reference returns the point P of the SPDRMLR or SPDLinear in scope, or a PerClassRMLR's points.
func Reference(be compute.Backend, scope *model.Scope) (*tensors.Tensor, error) {
	reference := scope.GetVariable(ReferenceVariable)
	if reference == nil {
		return nil, fmt.Errorf("the scope %s has no reference: the layer is not built yet, or takes tangent input", scope.Scope())
	}
	return model.CallOnce(be, scope.Store(), func(_ *model.Scope, g *graph.Graph) *graph.Node {
		return manifold.Expm(reference.NodeValue(g))
	})
}

// SetReference sets the point P of the layer in scope, before or after that is built.
// p must be positive definite, in the dtype of the layer's input.
func SetReference(be compute.Backend, scope *model.Scope, p *tensors.Tensor) error {
	if old := scope.GetVariable(ReferenceVariable); old != nil && !old.Shape().Equal(p.Shape()) {
		return fmt.Errorf("the reference in %s has the shape %s, got %s", scope.Scope(), old.Shape(), p.Shape())
	}
	results, err := graph.CallOnceN(be, func(p *graph.Node) (logP, definite *graph.Node) {
		return manifold.Logm(p), graph.IsFinite(graph.ReduceAllSum(manifold.Cholesky(p)))
	}, p)
	if err != nil {
		return err
	}
	if !tensors.ToScalar[bool](results[1]) {
		return fmt.Errorf("the reference %s is not positive definite", p.Shape())
	}
	return scope.WithInitializer(initializer.Zero).VariableWithShape(ReferenceVariable, p.Shape()).SetValue(results[0])
}

// Reset returns the SPDRMLR or SPDLinear in scope to its start: P = I, and W and b drawn afresh.
func Reset(be compute.Backend, scope *model.Scope) error {
	weights, biases := scope.GetVariable(WeightsVariable), scope.GetVariable(BiasesVariable)
	if weights == nil || biases == nil {
		return fmt.Errorf("the scope %s has no SPDRMLR to reset: the layer is not built yet", scope.Scope())
	}
	_, err := model.CallOnceN(be, scope.Store(), func(_ *model.Scope, g *graph.Graph) {
		start := ops.UniformFor(scope, weights.Shape().Dim(1))
		weights.SetNodeValue(start(g, weights.Shape()))
		biases.SetNodeValue(start(g, biases.Shape()))
		if reference := scope.GetVariable(ReferenceVariable); reference != nil {
			reference.SetNodeValue(graph.Zeros(g, reference.Shape()))
		}
	})
	return err
}

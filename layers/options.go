// Package layers has GoMLX layers for symmetric positive definite matrices: SPDRMLR, its relatives,
// and the blocks of an SPDNet.
//
// A layer keeps its variables directly in the scope that it is given. Two layers with different scopes are
// independent, and two with the same scope share their weights. Like all graph-building code, layers panic on
// a wrong shape, dtype or option.
package layers

import (
	"fmt"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/regularizer"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/manifold"
)

// Hyperparameters that the layers read from their scope. A setter overrides them.
const (
	// ParamMetric is the name of a manifold.Metric. The default is "LEM".
	ParamMetric = "spdrmlr_metric"
	// ParamTheta is θ, a float64. The default is 1, or ½ for BWM.
	ParamTheta = "spdrmlr_theta"
)

// common has the setters that all classifying layers share. Each returns the layer, of type L.
type common[L any] struct {
	layer       L
	name        string
	scope       *model.Scope
	x           *graph.Node
	outputs     int
	metric      manifold.Metric
	theta       *float64
	alpha, beta float64
	regularizer regularizer.Regularizer
}

func newCommon[L any](layer L, name string, scope *model.Scope, x *graph.Node, outputs int) common[L] {
	if outputs < 1 {
		exceptions.Panicf("%s: needs at least 1 output, got %d", name, outputs)
	}
	metric, err := manifold.ParseMetric(model.GetParamOr(scope, ParamMetric, string(manifold.LEM)))
	if err != nil {
		panic(fmt.Errorf("%s: hyperparameter %s: %w", name, ParamMetric, err))
	}
	c := common[L]{
		layer: layer, name: name, scope: scope, x: x, outputs: outputs,
		metric: metric, alpha: 1, regularizer: regularizer.FromScope(scope),
	}
	if _, found := scope.GetParam(ParamTheta); found {
		c.Theta(model.GetParamOr(scope, ParamTheta, 1.0))
	}
	return c
}

// Metric sets the metric. The default is manifold.LEM.
func (c *common[L]) Metric(metric manifold.Metric) L {
	c.metric = metric
	return c.layer
}

// Theta sets the power θ; see manifold.Geometry. The default is 1, or ½ for BWM.
func (c *common[L]) Theta(theta float64) L {
	c.theta = &theta
	return c.layer
}

// AlphaBeta sets the inner product α⟨U,V⟩ + β tr U tr V. The default is 1 and 0.
func (c *common[L]) AlphaBeta(alpha, beta float64) L {
	c.alpha, c.beta = alpha, beta
	return c.layer
}

// Regularizer sets the penalty on the weights, or none with nil. References and biases are never penalised.
// The default is regularizer.FromScope.
func (c *common[L]) Regularizer(penalty regularizer.Regularizer) L {
	c.regularizer = penalty
	return c.layer
}

func (c *common[L]) geometry(n int) manifold.Geometry {
	g := manifold.NewGeometry(c.metric)
	g.Alpha, g.Beta = c.alpha, c.beta
	if c.theta != nil {
		g.Theta = *c.theta
	}
	if err := g.Check(n); err != nil {
		panic(fmt.Errorf("%s: %w", c.name, err))
	}
	return g
}

func (c *common[L]) penalise(weights *model.Variable) {
	if c.regularizer != nil {
		c.regularizer(c.x.Graph(), weights)
	}
}

// variable finds or makes a variable of x's dtype.
func variable(scope *model.Scope, name string, start model.VariableInitializer, x *graph.Node, dims ...int) *model.Variable {
	shape := shapes.Make(x.DType(), dims...)
	if old := scope.GetVariable(name); old != nil && !old.Shape().Equal(shape) {
		exceptions.Panicf("the input %s needs %s of shape %s, but that has the shape %s; give each layer its own scope, and one size and dtype of input",
			x.Shape(), old.Path(), shape, old.Shape())
	}
	return scope.WithInitializer(start).VariableWithShape(name, shape)
}

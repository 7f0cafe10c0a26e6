// Package layers has GoMLX layers for symmetric positive definite matrices: SPDRMLR, its relatives,
// and the blocks of an SPDNet.
//
// A layer keeps its variables directly in the scope that it is given. Two layers with different scopes are
// independent, and two with the same scope share their weights. Like all graph-building code, layers panic on
// a wrong shape, dtype or option.
//
// Weights, biases, directions and rotations start as each layer says, unless the scope was given an initialiser by WithInitializer.
// References and a batch norm's variables always start as the identity.
package layers

import (
	"fmt"
	"reflect"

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

// common is what all classifying layers can be told. Each spells out its own setters, so that its documentation shows them.
type common struct {
	name        string
	scope       *model.Scope
	x           *graph.Node
	outputs     int
	metric      manifold.Metric
	theta       *float64
	alpha, beta float64
	regularizer regularizer.Regularizer
}

func newCommon(name string, scope *model.Scope, x *graph.Node, outputs int) common {
	if outputs < 1 {
		exceptions.Panicf("%s: needs at least 1 output, got %d", name, outputs)
	}
	metric, err := manifold.ParseMetric(model.GetParamOr(scope, ParamMetric, string(manifold.LEM)))
	if err != nil {
		panic(fmt.Errorf("%s: hyperparameter %s: %w", name, ParamMetric, err))
	}
	c := common{
		name: name, scope: scope, x: x, outputs: outputs,
		metric: metric, alpha: 1, regularizer: regularizer.FromScope(scope),
	}
	if _, found := scope.GetParam(ParamTheta); found {
		c.theta = new(model.GetParamOr(scope, ParamTheta, 1.0))
	}
	return c
}

func (c *common) geometry(n int) manifold.Geometry {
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

func (c *common) penalise(weights *model.Variable) {
	if c.regularizer != nil {
		c.regularizer(c.x.Graph(), weights)
	}
}

// chosenOr returns the initialiser that the scope was given, if any. Functions cannot be compared, but their code can.
func chosenOr(usual model.VariableInitializer, scope *model.Scope) model.VariableInitializer {
	if reflect.ValueOf(scope.Initializer()).Pointer() == reflect.ValueOf(scope.Store().RootScope().Initializer()).Pointer() {
		return usual
	}
	return scope.Initializer()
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

package ops

import (
	"math"
	"reflect"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"github.com/gomlx/gomlx/support/exceptions"
)

// Variable finds or makes a variable of x's dtype.
func Variable(scope *model.Scope, name string, start model.VariableInitializer, x *graph.Node, dims ...int) *model.Variable {
	shape := shapes.Make(x.DType(), dims...)
	if old := scope.GetVariable(name); old != nil && !old.Shape().Equal(shape) {
		exceptions.Panicf("the input %s needs %s of shape %s, but that has the shape %s; give each layer its own scope, and the size and "+
			"dtype of input that its weights were made for", x.Shape(), old.Path(), shape, old.Shape())
	}
	return scope.WithInitializer(start).VariableWithShape(name, shape)
}

// ChosenOr returns the initialiser that the scope was given, or else the usual one. Functions cannot be compared, so it
// compares the addresses of their code.
func ChosenOr(usual model.VariableInitializer, scope *model.Scope) model.VariableInitializer {
	if reflect.ValueOf(scope.Initializer()).Pointer() == reflect.ValueOf(scope.Store().RootScope().Initializer()).Pointer() {
		return usual
	}
	return scope.Initializer()
}

// UniformFor is the scope's chosen initialiser, or else uniform on ±1/√inputs, as PyTorch starts its weights.
func UniformFor(scope *model.Scope, inputs int) model.VariableInitializer {
	bound := 1 / math.Sqrt(float64(inputs))
	return ChosenOr(initializer.RandomUniformFn(scope, -bound, bound), scope)
}

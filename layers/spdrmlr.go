package layers

import (
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// The names of an SPDRMLR's variables within its scope.
const (
	// ReferenceVariable is O, of shape (n, n) or (c, n, n): the reference is P = exp(sym(O)). It starts at 0.
	ReferenceVariable = "reference"
	// WeightsVariable is W, of shape (K, c·d) with d = n(n+1)/2. It starts uniform on ±1/√(c·d).
	WeightsVariable = "weights"
	// BiasesVariable is b, of shape (K). It starts as W does.
	BiasesVariable = "biases"
)

// SPDRMLR is Riemannian multinomial logistic regression: y = W vech(Log_P(X)) + b, with P, W and b learned.
// It computes the same function as SPD Learn's layer of that name.
type SPDRMLR struct{ tangentLinear[*SPDRMLR] }

// NewSPDRMLR starts a layer from matrices (…, n, n), in float32 or float64, to logits or regression targets
// (…, outputs) of the same dtype. Call Done to build it.
func NewSPDRMLR(scope *model.Scope, x *Node, outputs int) *SPDRMLR {
	l := &SPDRMLR{}
	l.common, l.channels, l.inputPower = newCommon(l, "SPDRMLR", scope, x, outputs), 1, 1
	return l
}

// Done builds the layer and returns its output.
func (l *SPDRMLR) Done() *Node { return l.build(l.outputs) }

// tangentLinear is the linear map on a tangent space that SPDRMLR and SPDLinear share.
type tangentLinear[L any] struct {
	common[L]
	inputTangent   bool
	size, channels int
	inputPower     float64
}

// InputTangent says that the input is in the tangent space already, so nothing is mapped and there is no
// reference. Matrices (…, n, n) are vectorised by the metric, and vectors (…, d) are used as they are.
// An input that ends in two equal axes is read as matrices, unless Size says otherwise.
func (l *tangentLinear[L]) InputTangent(tangent bool) L {
	l.inputTangent = tangent
	return l.layer
}

// Size states n, which is otherwise read from the input. It tells d tangent vectors from one d×d matrix.
func (l *tangentLinear[L]) Size(n int) L {
	l.size = n
	return l.layer
}

// Channels takes input of shape (…, c, n, n), with a reference for each channel and their features joined.
// The default, 1, expects no such axis. Tangent vectors are (…, c·d).
func (l *tangentLinear[L]) Channels(c int) L {
	l.channels = c
	return l.layer
}

// InputPower raises the input to a power first. The default is 1. InputTangent ignores it.
func (l *tangentLinear[L]) InputPower(p float64) L {
	l.inputPower = p
	return l.layer
}

// String describes the layer in one line.
func (l *tangentLinear[L]) String() string {
	n, _ := l.inputSize()
	g := l.geometry(n)
	extra := ""
	if g.Alpha != 1 || g.Beta != 0 || l.channels != 1 || l.inputPower != 1 {
		extra = fmt.Sprintf(", alpha=%g, beta=%g, channels=%d, input_power=%g", g.Alpha, g.Beta, l.channels, l.inputPower)
	}
	return fmt.Sprintf("%s(n=%d, outputs=%d, metric=%s, theta=%g, input_tangent=%t%s)", l.name, n, l.outputs, g.Metric, g.Theta, l.inputTangent, extra)
}

func (l *tangentLinear[L]) build(outputs int) *Node {
	n, vectors := l.inputSize()
	geometry, x, features := l.geometry(n), l.x, l.channels*ops.Triangle(n)
	start := uniformFor(l.scope, features)
	weights := variable(l.scope, WeightsVariable, start, x, outputs, features)
	biases := variable(l.scope, BiasesVariable, start, x, outputs).NodeValue(x)
	l.penalise(weights)

	w, item := weights.NodeValue(x), []int{features}
	if !vectors {
		w, item = geometry.Dual(Reshape(w, outputs, l.channels, -1)), []int{n, n}
		if l.channels > 1 {
			item = []int{l.channels, n, n}
		}
	}
	if !l.inputTangent {
		if l.inputPower != 1 {
			x = manifold.Powm(x, l.inputPower)
		}
		x = geometry.Log(x, variable(l.scope, ReferenceVariable, initializer.Zero, x, item...).NodeValue(x))
	}
	y := Add(solver.Inner(Reshape(x, append([]int{-1}, item...)...), w), InsertAxes(biases, 0))
	return Reshape(y, ops.Dims(x, len(item), outputs)...)
}

func uniformFor(scope *model.Scope, features int) model.VariableInitializer {
	bound := 1 / math.Sqrt(float64(features))
	return initializer.RandomUniformFn(scope, -bound, bound)
}

// inputSize checks the input, and returns n and whether the input is tangent vectors.
func (l *tangentLinear[L]) inputSize() (n int, vectors bool) {
	ops.CheckFloat(l.name, l.x)
	dims, rank := l.x.Shape().Dimensions, l.x.Rank()
	if l.channels < 1 || l.size < 0 || l.inputPower == 0 || math.IsNaN(l.inputPower) || math.IsInf(l.inputPower, 0) {
		exceptions.Panicf("%s: needs Channels ≥ 1, Size ≥ 1 and a finite InputPower other than 0, got %d, %d and %g", l.name, l.channels, l.size, l.inputPower)
	}
	fits := func(n int) bool { return n > 0 && (l.size == 0 || l.size == n) }
	asMatrices := rank >= 2 && dims[rank-1] == dims[rank-2] && fits(dims[rank-1]) && (l.channels == 1 || rank >= 3 && dims[rank-3] == l.channels)
	if l.inputTangent && rank >= 1 && dims[rank-1]%l.channels == 0 {
		n = ops.Side(dims[rank-1] / l.channels)
	}
	switch {
	case asMatrices && fits(n) && rank == 2 && n > 1:
		exceptions.Panicf("%s: the tangent input %v may be one matrix or %d vectors; say Size(%[3]d) for the first, or Size(%d) for the second", l.name, dims, dims[0], n)
	case asMatrices && (!fits(n) || rank > 2):
		return dims[rank-1], false
	case fits(n):
		return n, true
	}
	panic(fmt.Errorf("%s: the input must have shape %s, got %v", l.name, l.expectedShape(), dims))
}

func (l *tangentLinear[L]) expectedShape() string {
	side, channelAxis, length := "n", "", "n(n+1)/2"
	if l.size > 0 {
		side, length = fmt.Sprint(l.size), fmt.Sprint(ops.Triangle(l.size))
	}
	if l.channels > 1 {
		channelAxis, length = fmt.Sprintf("%d, ", l.channels), fmt.Sprintf("%d·%s", l.channels, length)
	}
	shape := fmt.Sprintf("(…, %s%s, %[2]s)", channelAxis, side)
	if l.inputTangent {
		shape += fmt.Sprintf(" or (…, %s)", length)
	}
	return shape
}

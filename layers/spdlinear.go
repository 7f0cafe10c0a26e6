package layers

import (
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/regularizer"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// SPDLinear maps n×n SPD matrices to m×m ones: an SPDRMLR with m(m+1)/2 outputs, manifold.Unvech, and the
// matrix exponential. It has SPDRMLR's options and variables.
type SPDLinear struct {
	tangentLinear
	outputTangent bool
}

// NewSPDLinear starts a layer from (…, n, n) to (…, m, m). Call Done to build it.
func NewSPDLinear(scope *model.Scope, x *graph.Node, m int) *SPDLinear {
	return &SPDLinear{tangentLinear: newTangentLinear("SPDLinear", scope, x, m)}
}

// Metric is SPDRMLR's.
func (l *SPDLinear) Metric(metric manifold.Metric) *SPDLinear {
	l.metric = metric
	return l
}

// Theta is SPDRMLR's.
func (l *SPDLinear) Theta(theta float64) *SPDLinear {
	l.theta = &theta
	return l
}

// AlphaBeta is SPDRMLR's.
func (l *SPDLinear) AlphaBeta(alpha, beta float64) *SPDLinear {
	l.alpha, l.beta = alpha, beta
	return l
}

// Regularizer is SPDRMLR's.
func (l *SPDLinear) Regularizer(penalty regularizer.Regularizer) *SPDLinear {
	l.regularizer = penalty
	return l
}

// InputTangent is SPDRMLR's.
func (l *SPDLinear) InputTangent(tangent bool) *SPDLinear {
	l.inputTangent = tangent
	return l
}

// Size is SPDRMLR's.
func (l *SPDLinear) Size(n int) *SPDLinear {
	l.size = n
	return l
}

// Channels is SPDRMLR's.
func (l *SPDLinear) Channels(c int) *SPDLinear {
	l.channels = c
	return l
}

// InputPower is SPDRMLR's.
func (l *SPDLinear) InputPower(p float64) *SPDLinear {
	l.inputPower = p
	return l
}

// OutputTangent leaves out the exponential, so that the output stays in the tangent space.
func (l *SPDLinear) OutputTangent(tangent bool) *SPDLinear {
	l.outputTangent = tangent
	return l
}

// Done builds the layer and returns its output.
func (l *SPDLinear) Done() *graph.Node {
	tangent := manifold.Unvech(l.build(ops.Triangle(l.outputs)))
	if l.outputTangent {
		return tangent
	}
	return manifold.Expm(tangent)
}

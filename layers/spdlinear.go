package layers

import (
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// SPDLinear maps n×n SPD matrices to m×m ones: an SPDRMLR with m(m+1)/2 outputs, manifold.Unvech, and the
// matrix exponential. It has SPDRMLR's options and variables.
type SPDLinear struct {
	tangentLinear[*SPDLinear]
	outputTangent bool
}

// NewSPDLinear starts a layer from (…, n, n) to (…, m, m). Call Done to build it.
func NewSPDLinear(scope *model.Scope, x *graph.Node, m int) *SPDLinear {
	l := &SPDLinear{}
	l.common, l.channels, l.inputPower = newCommon(l, "SPDLinear", scope, x, m), 1, 1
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

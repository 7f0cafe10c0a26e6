package layers

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// ReEig is SPDNet's rectifier: it raises the eigenvalues of matrices (…, n, n) to at least threshold.
func ReEig(x *graph.Node, threshold float64) *graph.Node { return manifold.Rectify(x, threshold) }

// RelativeReEig is ReEig with each matrix's threshold a share of its own mean eigenvalue, so that one share, such as 1e-4,
// suits data in any unit.
func RelativeReEig(x *graph.Node, share float64) *graph.Node {
	ops.CheckSquare("RelativeReEig", x)
	scale := meanEigenvalue(x)
	return graph.Mul(manifold.Rectify(graph.Div(x, oneForZero(scale)), share), scale)
}

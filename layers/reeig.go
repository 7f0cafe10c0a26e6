package layers

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/manifold"
)

// ReEig is SPDNet's rectifier: it raises the eigenvalues of matrices (…, n, n) to at least threshold.
func ReEig(x *graph.Node, threshold float64) *graph.Node { return manifold.Rectify(x, threshold) }

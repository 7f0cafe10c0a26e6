package layers

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/manifold"
)

// LogEig takes matrices (…, n, n) to vectors (…, n(n+1)/2): the logarithm, then manifold.Vech.
func LogEig(x *graph.Node) *graph.Node { return manifold.Vech(manifold.Logm(x)) }

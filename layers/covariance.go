package layers

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// Covariance takes signals (…, n, T) to (…, n, n): Z Zᵀ/T, where Z is the signal less each channel's mean.
func Covariance(x *Node) *Node {
	ops.CheckFloat("Covariance", x)
	if x.Rank() < 2 {
		exceptions.Panicf("Covariance: the input must have shape (…, channels, time), got %v", x.Shape().Dimensions)
	}
	z := Sub(x, ReduceAndKeep(x, ReduceMean, -1))
	return DivScalar(ops.Product(z, ops.T(z)), x.Shape().Dim(-1))
}

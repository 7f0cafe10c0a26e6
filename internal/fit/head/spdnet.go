package head

import (
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/layers"
)

// Huang and Van Gool's threshold. Conditioning gives each channel unit power, so it means the same on all data.
const reEigThreshold = 1e-4

// spdNetBlocks is a BiMap, perhaps a batch norm, and a ReEig for each size.
func spdNetBlocks(scope *model.Scope, x *graph.Node, sizes []int, batchNorm bool) *graph.Node {
	for i, size := range sizes {
		block := scope.At("block%d", i)
		x = layers.BiMap(block, x, size)
		if batchNorm {
			x = layers.NewBatchNorm(block, x).Done()
		}
		x = layers.ReEig(x, reEigThreshold)
	}
	return x
}

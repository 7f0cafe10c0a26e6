package riemann

// Block-diagonal matrices, whose blocks are decomposed one by one. With fewer than two blocks a matrix is taken whole.

import (
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

func blockOf(x []float64, block, blocks int) []float64 {
	n := linalg.Side(x) / blocks
	return linalg.Pick(x, lists.Range(block*n, (block+1)*n))
}

func blocksOf(matrices [][]float64, block, blocks int) [][]float64 {
	return lists.Map(matrices, func(x []float64) []float64 { return blockOf(x, block, blocks) })
}

// MeanOfBlocks is Mean.
func MeanOfBlocks(env device.Env, matrices [][]float64, blocks int) (_ []float64, err error) {
	if blocks < 2 {
		return Mean(env, matrices)
	}
	means := make([][]float64, blocks)
	for block := range means {
		if means[block], err = Mean(env, blocksOf(matrices, block, blocks)); err != nil {
			return nil, err
		}
	}
	return linalg.BlockDiagonal(means), nil
}

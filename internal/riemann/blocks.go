package riemann

// Block-diagonal matrices, whose blocks are decomposed one by one. With fewer than two blocks a matrix is taken whole.

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

func blockOf(x []float64, block, blocks int) []float64 {
	n := matrix.Side(x) / blocks
	return matrix.Pick(x, lists.Range(block*n, (block+1)*n))
}

func blocksOf(matrices [][]float64, block, blocks int) [][]float64 {
	return lists.Map(matrices, func(x []float64) []float64 { return blockOf(x, block, blocks) })
}

// MeanOfBlocks is Mean.
func MeanOfBlocks(env job.Env, matrices [][]float64, blocks int) (_ []float64, err error) {
	if blocks < 2 {
		return Mean(env, matrices)
	}
	means := make([][]float64, blocks)
	for block := range means {
		if means[block], err = Mean(env, blocksOf(matrices, block, blocks)); err != nil {
			return nil, err
		}
	}
	return matrix.BlockDiagonal(means), nil
}

// Package stack has the arithmetic that joins members: ridge regression's held-out answers from a Gram matrix, the shares that
// add those up best, and the temperature that makes probabilities of the sum. It knows nothing of trials.
package stack

import (
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
)

// A Gram matrix has the dot product of every pair of some rows' vectors, by rows. It may be larger than their number, and is zero
// beyond it, so that sets of about one size share their graphs.
type Gram struct{ device.Array }

// targetOf is the first device, in float32. That is twice as fast, and its rounding is far below the least penalty that is searched.
func targetOf(env job.Env) device.Target {
	target := env.Single()
	target.DType = dtypes.Float32
	return target
}

// GramOf computes that of some vectors.
func GramOf(env job.Env, vectors [][]float64) (Gram, error) {
	env.Target = targetOf(env)
	gram, err := riemann.Gram(env, vectors, len(vectors))
	return Gram{gram}, err
}

// scaleWithin multiplies the entries of the rows that are one person's.
func (g Gram) scaleWithin(people [][]int, factor float64) {
	for _, rows := range people {
		for _, i := range rows {
			row := g.Row(i)
			for _, j := range rows {
				row[j] *= factor
			}
		}
	}
}

package stage

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/fit/riemann"
)

// A RunningMean recentres the rows of a stream, one at a time, on a running mean of those before. At first that is the stored mean, so
// nothing moves. Unlike every other stage it remembers, so it serves one stream and is never saved.
type RunningMean struct {
	// Share is how far the mean is to move toward the next row.
	Share float64

	// mean is nil until the first row. next is where it will be if the last row is kept.
	mean, next []float64
	step       func(env device.Env, f *RunningMean, row *dataset.Set) (*dataset.Set, error)
}

// Name implements Stage.
func (*RunningMean) Name() string { return "follower" }

// Size implements Stage. It is not asked of a stage that is never saved.
func (*RunningMean) Size(n int) (int, error) { return n, nil }

// Transform implements Stage, for one row.
func (f *RunningMean) Transform(env device.Env, row *dataset.Set) (*dataset.Set, error) {
	return f.step(env, f, row)
}

// Keep moves the mean toward the last row.
func (f *RunningMean) Keep() { f.mean = f.next }

// runningMeanOfMatrices returns the stage to put after all others, for a head that was trained on matrices about a centre.
func runningMeanOfMatrices(env device.Env, centre []float64) (*RunningMean, error) {
	root, err := riemann.Sqrt.Of(env, centre)
	return &RunningMean{mean: centre, step: func(env device.Env, f *RunningMean, row *dataset.Set) (_ *dataset.Set, err error) {
		moved := withMatrices(row, make([][]float64, 1), row.Size)
		moved.Matrices[0], f.next, err = riemann.Follow(env, row.Matrices[0], f.mean, root, f.Share)
		return moved, err
	}}, err
}

// RunningMean implements Tangential.
func (p *Product) RunningMean() *RunningMean {
	return p.runningMeanFrom(func(*dataset.Set) int { return 0 })
}

// RunningMean implements Tangential.
func (r *RecentredProduct) RunningMean() *RunningMean {
	return r.runningMeanFrom(func(row *dataset.Set) int { return r.placesOf(row)[0] })
}

// runningMeanFrom keeps a running mean of each matrix, which starts at the stored one of the first row.
func (p *Product) runningMeanFrom(placeOf func(row *dataset.Set) int) *RunningMean {
	return &RunningMean{step: func(env device.Env, f *RunningMean, row *dataset.Set) (*dataset.Set, error) {
		if f.mean == nil {
			f.mean = p.LogMeans.Row(placeOf(row))
		}
		f.next = slices.Clone(f.mean)
		for block, span := range p.Spans() {
			if _, matrices := p.present(row.Matrices, block); matrices != nil {
				next, err := p.toward(env, logOf(f.mean, span), matrices[0], f.Share)
				if err != nil {
					return nil, err
				}
				copy(f.next[span[0]:], next)
			}
		}
		return p.withMeans([][]float64{f.mean}).Transform(env, row)
	}}
}

// toward returns the vector of the logarithm of the point that lies a share of the way from a mean G to X. Repeated, that tends to
// the Product's kind of mean.
func (p *Product) toward(env device.Env, logMean, x []float64, share float64) ([]float64, error) {
	if !p.IsFrechet {
		logs, err := riemann.Logarithms(env, [][]float64{x}, nil)
		return linalg.Combine([][]float64{linalg.Vech(logMean), logs[0]}, []float64{1 - share, share}), err
	}
	logNext, err := riemann.Toward(env, logMean, x, share)
	return linalg.Vech(logNext), err
}

package signal

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// Cosines returns the first coefficients of each channel in the orthonormal DCT-II, over √T. The first is the channel's mean,
// and none depends on how many samples a shape is drawn with.
func Cosines(trial Samples, count int) dense.Matrix[float64] {
	return dense.Product(trial, wavesOf(trial.Columns, count).T())
}

// recentWaves keeps those of a few lengths, since most trials have the length of the one before.
var recentWaves [16]atomic.Pointer[dense.Matrix[float64]]

func wavesOf(samples, count int) dense.Matrix[float64] {
	slot := &recentWaves[samples%len(recentWaves)]
	if kept := slot.Load(); kept != nil && kept.Rows >= count && kept.Columns == samples {
		return kept.Part(0, 0, count, samples)
	}
	waves := dense.Zeros[float64](count, samples)
	for k, wave := range waves.AllRows() {
		scale := lists.Either(k == 0, 1, math.Sqrt2) / float64(samples)
		for t := range wave {
			wave[t] = scale * math.Cos(math.Pi*float64(k)*(float64(t)+0.5)/float64(samples))
		}
	}
	slot.Store(&waves)
	return waves
}

// Bordered is [[C + M Mᵀ, M], [Mᵀ, I]], for a covariance C and some coefficients M of each channel. It is positive definite
// whenever C is, and its logarithm is about linear in M.
func Bordered(covariance []float64, coefficients dense.Matrix[float64]) []float64 {
	n, count := coefficients.Rows, coefficients.Columns
	size := n + count
	x := dense.Zeros[float64](size, size)
	for i := range n {
		own := coefficients.Row(i)
		copy(x.Row(i)[n:], own)
		for k, coefficient := range own {
			x.Data[(n+k)*size+i] = coefficient
		}
	}
	for k := n; k < size; k++ {
		x.Data[k*size+k] = 1
	}
	corner := x.Part(0, 0, n, n).SetGram(x.Part(0, n, n, count))
	for i := range n {
		floats.Add(corner.Row(i), covariance[i*n:][:n])
	}
	return x.Data
}

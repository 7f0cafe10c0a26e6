package signal

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// Cosines returns the first coefficients of each channel in the orthonormal DCT-II, over √T. The first is the channel's mean,
// and none depends on how many samples a shape is drawn with.
func Cosines(trial [][]float64, count int) [][]float64 {
	waves := wavesOf(len(trial[0]), count)
	return lists.Map(trial, func(channel []float64) []float64 {
		return lists.Map(waves, func(wave []float64) float64 { return floats.Dot(channel, wave) })
	})
}

// recentWaves keeps those of a few lengths, since most trials have the length of the one before.
var recentWaves [16]atomic.Pointer[[][]float64]

func wavesOf(samples, count int) [][]float64 {
	slot := &recentWaves[samples%len(recentWaves)]
	if kept := slot.Load(); kept != nil && len(*kept) >= count && len((*kept)[0]) == samples {
		return (*kept)[:count]
	}
	waves := lists.Map(lists.Range(0, count), func(k int) []float64 {
		wave, scale := make([]float64, samples), lists.Either(k == 0, 1, math.Sqrt2)/float64(samples)
		for t := range wave {
			wave[t] = scale * math.Cos(math.Pi*float64(k)*(float64(t)+0.5)/float64(samples))
		}
		return wave
	})
	slot.Store(&waves)
	return waves
}

// Bordered is [[C + M Mᵀ, M], [Mᵀ, I]], for a covariance C and some coefficients M of each channel. It is positive definite
// whenever C is, and its logarithm is about linear in M.
func Bordered(covariance []float64, coefficients [][]float64) []float64 {
	n, count := len(coefficients), len(coefficients[0])
	size := n + count
	x := make([]float64, size*size)
	for i, own := range coefficients {
		for j, other := range coefficients[:i+1] {
			x[i*size+j] = covariance[i*n+j] + floats.Dot(own, other)
			x[j*size+i] = x[i*size+j]
		}
		for k, coefficient := range own {
			x[i*size+n+k], x[(n+k)*size+i] = coefficient, coefficient
		}
	}
	for k := n; k < size; k++ {
		x[k*size+k] = 1
	}
	return x
}

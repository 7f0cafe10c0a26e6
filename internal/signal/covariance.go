// Package signal filters recordings, cuts them into trials, each a slice of samples for every channel, and turns those into matrices.
package signal

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// A Shrinkage is the ρ of the estimate (1 − ρ) S + ρ μ I, where S is the sample covariance and μ = tr S/n.
// The nil one leaves S as it is.
type Shrinkage func(m Moments) float64

// ShrinkageOf takes the name of an estimator.
func ShrinkageOf(estimator string) Shrinkage {
	return map[string]Shrinkage{"oas": OAS, "lwf": LedoitWolf}[estimator]
}

// Moments are what a Shrinkage is chosen from, in units of μ, where they cannot overflow.
type Moments struct {
	channels, samples float64
	square            float64        // ‖S‖²
	fourth            func() float64 // Σ ‖z zᵀ‖² over the samples z
}

// spread is ‖S − μI‖².
func (m Moments) spread() float64 { return m.square - m.channels }

// OAS is the oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero.
func OAS(m Moments) float64 {
	return (m.square + m.channels*m.channels) / ((m.samples + 1) * m.spread())
}

// LedoitWolf is their shrinkage.
func LedoitWolf(m Moments) float64 {
	return (m.fourth() - m.samples*m.square) / (m.samples * m.samples * m.spread())
}

// Centred returns a copy of a trial, less each channel's mean.
func Centred(trial [][]float64) [][]float64 {
	samples := len(trial[0])
	all, z := make([]float64, len(trial)*samples), make([][]float64, len(trial))
	for i, channel := range trial {
		own, first := all[i*samples:][:samples:samples], channel[0]
		for t, value := range channel[:samples] {
			own[t] = value - first // so that a flat channel comes out exactly zero
		}
		mean := floats.Sum(own) / float64(samples)
		for t := range own {
			own[t] -= mean
		}
		z[i] = own
	}
	return z
}

// Covariance is Z Zᵀ/T, by rows and shrunk, where Z is the trial less each channel's mean.
func Covariance(trial [][]float64, shrinkage Shrinkage) []float64 {
	return SecondMoment(Centred(trial), len(trial[0]), shrinkage)
}

// ComplexCovariance is the real form [[A, −B], [B, A]] of a complex trial's Hermitian covariance A + iB.
func ComplexCovariance(re, im [][]float64, shrinkage Shrinkage) []float64 {
	n, samples := len(re), len(re[0])
	re, im = Centred(re), Centred(im)
	z := make([][]float64, 2*n) // the rows of [[Re, −Im], [Im, Re]]
	for i := range n {
		z[i] = slices.Concat(re[i], floats.ScaleTo(make([]float64, samples), -1, im[i]))
		z[n+i] = slices.Concat(im[i], re[i])
	}
	return SecondMoment(z, samples, shrinkage)
}

// SecondMoment is Z Zᵀ over the number of samples, by rows and shrunk.
func SecondMoment(z [][]float64, samples int, shrinkage Shrinkage) []float64 {
	s := symmetric(lowerProducts(nil, z), len(z), float64(samples))
	if shrinkage != nil {
		shrink(s, func() [][]float64 { return z }, samples, shrinkage)
	}
	return s
}

// lowerProducts appends the lower triangle of Z Zᵀ, by rows.
func lowerProducts(triangle []float64, z [][]float64) []float64 {
	triangle = slices.Grow(triangle, len(z)*(len(z)+1)/2)
	for i := range z {
		for j := range i + 1 {
			triangle = append(triangle, floats.Dot(z[i], z[j]))
		}
	}
	return triangle
}

// symmetric returns the n×n matrix of a lower triangle, over a divisor.
func symmetric(triangle []float64, n int, divisor float64) []float64 {
	s := make([]float64, n*n)
	for i := range n {
		for j, sum := range triangle[i*(i+1)/2:][:i+1] {
			s[i*n+j] = sum / divisor
			s[j*n+i] = s[i*n+j]
		}
	}
	return s
}

// shrink leaves out channels that are flat or not finite, so that they can still be found and dropped.
func shrink(s []float64, centred func() [][]float64, samples int, shrinkage Shrinkage) {
	n := matrix.Side(s)
	live := lists.Where(n, func(i int) bool { return s[i*n+i] > 0 })
	var mu float64
	for _, i := range live {
		mu += s[i*n+i] / float64(len(live))
	}
	m := Moments{channels: float64(len(live)), samples: float64(samples)}
	m.fourth = func() float64 { return fourthMoment(lists.Pick(centred(), live), samples, mu) }
	for _, i := range live {
		for _, j := range live {
			m.square += (s[i*n+j] / mu) * (s[i*n+j] / mu)
		}
	}
	if !(m.spread() > 0) { // S is a multiple of the identity already
		return
	}
	rho := min(max(shrinkage(m), 0), 1)
	for _, i := range live {
		for _, j := range live {
			s[i*n+j] *= 1 - rho
		}
		s[i*n+i] += rho * mu
	}
}

// fourthMoment counts every column of z, of which a complex sample has two.
func fourthMoment(z [][]float64, samples int, mu float64) (sum float64) {
	for t := range samples {
		var norm float64
		for _, channel := range z {
			norm += channel[t] * channel[t] / mu
		}
		sum += norm * norm
	}
	return sum * float64(len(z[0])/samples)
}

// WithOAS returns a sample covariance of that many samples as OAS would have estimated it.
func WithOAS(covariance []float64, samples int) []float64 {
	shrunk := slices.Clone(covariance)
	shrink(shrunk, nil, samples, OAS) // OAS never looks at the samples themselves.
	return shrunk
}

// Package signal filters recordings, cuts them into trials, each a slice of samples for every channel, and turns those into matrices.
//
// It may import internal/data, internal/compute and internal/base.
package signal

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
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

// Samples are a trial in one piece of memory, with a row for each channel.
type Samples = linalg.Matrix[float64]

// Centred returns a copy of a trial, less each channel's mean.
func Centred(trial [][]float64) [][]float64 { return Centre(linalg.Stack[float64](trial)).AllRows() }

// Centre takes each channel's mean out of a trial, in place.
func Centre(z Samples) Samples {
	for i := range z.Rows {
		channel := z.Row(i)
		floats.AddConst(-channel[0], channel) // so that a flat channel comes out exactly zero
		floats.AddConst(-floats.Sum(channel)/float64(len(channel)), channel)
	}
	return z
}

// Covariance is Z Zᵀ/T, by rows and shrunk, where Z is the trial less each channel's mean.
func Covariance(trial [][]float64, shrinkage Shrinkage) []float64 {
	return secondMoment(Centre(linalg.Stack[float64](trial)), len(trial[0]), shrinkage)
}

// CovarianceOf is Covariance for samples that are in one piece.
func CovarianceOf(trial Samples, shrinkage Shrinkage) []float64 {
	z, giveBack := linalg.Borrow[float64](trial.Rows, trial.Columns)
	defer giveBack()
	for i := range z.Rows {
		copy(z.Row(i), trial.Row(i))
	}
	return secondMoment(Centre(z), z.Columns, shrinkage)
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
	return secondMoment(linalg.Stack[float64](z), samples, shrinkage)
}

func secondMoment(z Samples, samples int, shrinkage Shrinkage) []float64 {
	s := linalg.Gram(z).Data
	floats.Scale(1/float64(samples), s)
	if shrinkage != nil {
		shrink(s, z.AllRows, samples, shrinkage)
	}
	return s
}

// shrink leaves out channels that are flat or not finite, so that they can still be found and dropped.
func shrink(s []float64, centred func() [][]float64, samples int, shrinkage Shrinkage) {
	n := linalg.Side(s)
	live := lists.Where(n, func(i int) bool { return s[i*n+i] > 0 })
	var mu float64
	for _, i := range live {
		mu += s[i*n+i] / float64(len(live))
	}
	over := 1 / mu
	m := Moments{channels: float64(len(live)), samples: float64(samples)}
	m.fourth = func() float64 { return fourthMoment(lists.Pick(centred(), live), samples, mu) }
	for _, i := range live {
		row := s[i*n:][:n]
		for _, j := range live {
			m.square += (row[j] * over) * (row[j] * over)
		}
	}
	if !(m.spread() > 0) { // S is a multiple of the identity already
		return
	}
	rho := min(max(shrinkage(m), 0), 1)
	for _, i := range live {
		row := s[i*n:][:n]
		for _, j := range live {
			row[j] *= 1 - rho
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

// ApplyOAS makes of a sample covariance of that many samples, in place, what OAS would have estimated.
func ApplyOAS(covariance []float64, samples int) {
	shrink(covariance, nil, samples, OAS) // OAS never looks at the samples themselves.
}

package dataset

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// An Estimator makes a covariance of a trial. With Z the trial less each channel's mean, all start from
// S = Z Zᵀ/T and return (1 − ρ) S + ρ μ I, where μ = tr S/n.
type Estimator string

// The estimators. The empty one is SCM, or OAS when a trial has no more samples than channels.
const (
	SCM Estimator = "scm" // the sample covariance: ρ = 0
	OAS Estimator = "oas" // oracle approximating shrinkage
	LWF Estimator = "lwf" // Ledoit and Wolf's shrinkage
)

func (e Estimator) check() error {
	if !slices.Contains([]Estimator{"", SCM, OAS, LWF}, e) {
		return fmt.Errorf("--estimator %s: choose scm, oas or lwf", e)
	}
	return nil
}

func (e Estimator) forTrial(channels, samples int) Estimator {
	switch {
	case e != "":
		return e
	case samples <= channels:
		return OAS
	}
	return SCM
}

// Covariance returns the n×n covariance, by rows, of a trial with one slice of samples to each channel.
func (e Estimator) Covariance(trial [][]float64) ([]float64, error) {
	if len(trial) == 0 || len(trial) > MaxSize || len(trial[0]) < 2 {
		return nil, fmt.Errorf("a trial needs 1 to %d channels and at least 2 samples", MaxSize)
	}
	for i, channel := range trial {
		if len(channel) != len(trial[0]) {
			return nil, fmt.Errorf("channel %d has %d samples, but channel 0 has %d", i, len(channel), len(trial[0]))
		}
	}
	return covariance(slices.Concat(trial...), nil, len(trial), e.forTrial(len(trial), len(trial[0]))), e.check()
}

// covariance takes n channels of samples. Complex ones give the embedding of their Hermitian covariance.
func covariance(re, im []float64, n int, e Estimator) []float64 {
	samples := len(re) / n
	z := slices.Collect(slices.Chunk(slices.Concat(re, im), samples))
	for _, channel := range z {
		floats.AddConst(-channel[0], channel) // so that a flat channel comes out exactly zero
		floats.AddConst(-floats.Sum(channel)/float64(samples), channel)
	}
	if im != nil { // the rows of [[Re, −Im], [Im, Re]]
		for i := range n {
			z[i], z[n+i] = slices.Concat(z[i], floats.ScaleTo(make([]float64, samples), -1, z[n+i])), slices.Concat(z[n+i], z[i])
		}
		n *= 2
	}
	s := make([]float64, n*n)
	for i := range n {
		for j := range i + 1 {
			s[i*n+j] = floats.Dot(z[i], z[j]) / float64(samples)
			s[j*n+i] = s[i*n+j]
		}
	}
	if e != SCM {
		shrink(s, z, samples, e)
	}
	return s
}

// shrink leaves out channels that are flat or not finite, so that they can still be found and dropped.
func shrink(s []float64, z [][]float64, samples int, e Estimator) {
	n, t := len(z), float64(samples)
	live := slices.DeleteFunc(lists.Range(0, n), func(i int) bool { return !(s[i*n+i] > 0) })
	var mu, square float64 // square is ‖S‖², in units of μ², where it cannot overflow
	for _, i := range live {
		mu += s[i*n+i] / float64(len(live))
	}
	for _, i := range live {
		for _, j := range live {
			square += (s[i*n+j] / mu) * (s[i*n+j] / mu)
		}
	}
	trace := float64(len(live))
	spread := square - trace // ‖S − μI‖²
	rho := (square + trace*trace) / ((t + 1) * spread)
	if e == LWF {
		var fourth float64 // Σ ‖z zᵀ‖² over the samples
		for sample := range samples {
			var norm float64
			for _, i := range live {
				norm += z[i][sample] * z[i][sample] / mu
			}
			fourth += norm * norm
		}
		rho = (fourth*float64(len(z[0])/samples) - t*square) / (t * t * spread)
	}
	if rho = min(max(rho, 0), 1); !(spread > 0) {
		return
	}
	for _, i := range live {
		for _, j := range live {
			s[i*n+j] *= 1 - rho
		}
		s[i*n+i] += rho * mu
	}
}

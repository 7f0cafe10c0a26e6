package models

import (
	"fmt"
	"math"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// summarise gathers the faults, and warns where the data is unlike the training set.
func (p *predicting) summarise(set *dataset.Set) *Predictions {
	result, c := &Predictions{Rows: p.rows}, p.conditioning
	var factors []float64
	lowestRank, dropped := c.Rank, 0
	for row, note := range p.notes {
		if note.fault != nil {
			result.Faults = append(result.Faults, Fault{row, note.fault})
			continue
		}
		if p.groups[row] != noGroup {
			result.Recentred++
		}
		if note.rank < c.Rank {
			lowestRank, dropped = min(lowestRank, note.rank), dropped+1
		}
		factors = append(factors, note.power/p.usualPower(p.groups[row]))
	}
	result.Warnings = result.Faults.Skipped()
	warn := func(format string, args ...any) {
		result.Warnings = append(result.Warnings, set.Name()+": "+fmt.Sprintf(format, args...))
	}
	if dropped > 0 {
		warn("%d of %d matrices have a lower rank than any in training (rank %d of %d, where training had %d). They are shrunk, but a lost component "+
			"can take a model to chance: calibrate on this data, or train with some of it", dropped, len(factors), lowestRank, len(c.Kept), c.Rank)
	}
	if factors != nil && c.Power[1] > 0 {
		const margin = 10
		if factor := median(factors); factor < c.Power[0]/c.Power[1]/margin || factor > c.Power[2]/c.Power[1]*margin {
			warn("the matrices are %.1e times the scale of the training set's, or %.1e times in amplitude: check the units", factor, math.Sqrt(factor))
		}
	}
	if set.Estimator != "" && p.spec.Estimator != "" && set.Estimator != p.spec.Estimator {
		warn("the covariances were estimated by %s, but the model's by %s", set.Estimator, p.spec.Estimator)
	}
	if plain := len(factors) - result.Recentred; plain > 0 && p.recentred != nil {
		warn("%d matrices are of no group whose mean is stored, so the plain classifier serves them; --group and `spdrmlr calibrate` lead to the recentred one", plain)
	}
	return result
}

func (m *Model) usualPower(group int) float64 {
	if group == noGroup {
		return m.spec.Conditioning.Power[1]
	}
	n, trace := len(m.spec.Conditioning.Kept), 0.0
	for i := range n {
		trace += m.arrays[groupMeansArray].Row(group)[i*(n+1)]
	}
	return trace / float64(n)
}

package member

// Formats 2 to 4 of the model file named their matrices, and did not list the steps. These are the steps that they meant.

import (
	"errors"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// A Format4 member has only its kind and its settings.
type Format4 struct {
	Member
	Filters     [][]float64 `json:"filters"`
	Differenced bool        `json:"differenced"`
	OAS         bool        `json:"oas"`
}

// Upgraded returns the member with its steps. samples is the one length of the trials that it took, or 0 if it took any.
func (f Format4) Upgraded(samples int) (Member, error) {
	m, whole := f.Member, Steps{{Op: Offsets}}
	if min(m.Coefficients, m.Parts) < 0 || max(m.Coefficients, m.Parts) > mostRows {
		return m, errors.New("a member's settings are out of range")
	}
	regular := regularised(f.OAS)
	ofSignal := Steps{{Op: Covariance}}.then(regular...)
	border := func(samples int) Steps {
		return Steps{{Op: Cosines, Numbers: lists.Range(0, m.Coefficients), Samples: lists.Either(m.Coefficients > 1, samples, 0)}, {Op: Border}}
	}
	switch m.Kind {
	case plain.name, shrunk.name:
		m.Matrices = []Steps{regular}
	case waveform.name:
		m.Kind, m.Matrices = lists.Either(m.Coefficients == 1, mean.name, m.Kind), []Steps{slices.Concat(regular, whole, border(samples))}
	case parts.name:
		m.Matrices = lists.Map(lists.Range(0, m.Parts), func(part int) Steps {
			return slices.Concat(whole, Steps{{Op: Part, Index: part, Count: m.Parts, Samples: samples}}, ofSignal, border(0))
		})
	case delays.name:
		m.Matrices = []Steps{whole.then(&Step{Op: Delay, Count: m.Copies, Lag: m.Lag}).then(ofSignal...)}
	case bands.name, lines.name:
		m.Matrices = Format2Bands(m.Bands).Matrices
	case evoked.name:
		sources := whole.then(&Step{Op: Mix, Matrix: f.Filters})
		if f.Differenced {
			m.Variant, samples = slope, max(0, samples-1)
			sources = sources.then(&Step{Op: Delay, Count: 2, Lag: 1}, &Step{Op: Mix, Matrix: laterLessEarlier(len(f.Filters))})
		}
		m.Matrices = []Steps{slices.Concat(sources, ofSignal, border(samples))}
	}
	return m, nil
}

// laterLessEarlier takes two delayed copies of some rows to their differences.
func laterLessEarlier(rows int) [][]float64 {
	return lists.Map(lists.Range(0, rows), func(i int) []float64 {
		weights := make([]float64, 2*rows)
		weights[i], weights[rows+i] = -1, 1
		return weights
	})
}

// Format2Mean is the embedding "mean".
func Format2Mean() Member {
	return Member{Kind: mean.name, Coefficients: 1, Matrices: []Steps{Steps{{Op: Offsets}}.then(borderedByMean()...)}}
}

// Format2Delays is the embedding "delays".
func Format2Delays(copies, lag int, estimator string) Member {
	steps := Steps{{Op: Centred}, {Op: Delay, Count: copies, Lag: lag}, {Op: Covariance, Estimator: estimator}}
	return Member{Kind: delays.name, Copies: copies, Lag: lag, Matrices: []Steps{steps}}
}

// Format2Evoked is the embedding "evoked".
func Format2Evoked(filters, responses [][]float64) Member {
	steps := Steps{{Op: Centred}, {Op: Mix, Matrix: filters}, {Op: Prepend, Matrix: responses}, {Op: Covariance, Estimator: "oas"}}
	return Member{Kind: evoked.name, Variant: xdawn, Matrices: []Steps{steps}}
}

// Format2Bands is the embedding "bands".
func Format2Bands(all []signal.Band) Member {
	const priorColumns = 0.02 // as those files were trained with
	return Member{Kind: lines.name, Bands: all, Matrices: lists.Map(all, func(band signal.Band) Steps {
		return Steps{{Op: Fourier, Band: band}, {Op: Moment, Value: priorColumns}}
	})}
}

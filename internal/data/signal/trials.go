package signal

// This file has weighted sums over the channels of a trial, and over trials.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// Filtered applies spatial filters to a trial. Each row of the result is one filter's weighted sum of the channels.
func Filtered(trial, filters [][]float64) [][]float64 {
	return linalg.Product(linalg.Stack[float64](filters), linalg.Stack[float64](trial)).AllRows()
}

// QuietWeights returns weights that sum to 1, for trials with the given powers. A trial above the median power is
// weighted by the inverse of its power, so that a few blinks cannot outweigh an evoked response.
func QuietWeights(powers []float64) []float64 {
	usual := lists.Median(powers)
	weights := lists.Map(powers, func(power float64) float64 { return 1 / max(power, usual) })
	return floats.ScaleTo(weights, 1/floats.Sum(weights), weights)
}

// MeanTrial averages trials of one shape by their QuietWeights.
func MeanTrial(trials [][][]float64, powers []float64) [][]float64 {
	weights := QuietWeights(powers)
	return lists.Map(lists.Range(0, len(trials[0])), func(channel int) []float64 {
		return linalg.Combine(lists.Column(trials, channel), weights)
	})
}

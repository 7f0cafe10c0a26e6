package signal

// Sums over the channels of a trial, and over trials.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// Filtered returns each filter's weighted sum of a trial's channels.
func Filtered(trial, filters [][]float64) [][]float64 {
	return linalg.Product(linalg.Stack[float64](filters), linalg.Stack[float64](trial)).AllRows()
}

// QuietWeights sum to 1 over trials of the given powers. One that is louder than most counts for less, by the inverse of its power,
// or a few blinks would outweigh a response.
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

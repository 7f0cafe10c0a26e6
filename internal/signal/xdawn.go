package signal

// xDAWN, of Rivet, Souloumiac, Attina and Gibert (2009).

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// Filtered returns each filter's weighted sum of a trial's channels.
func Filtered(trial, filters [][]float64) [][]float64 {
	return dense.Product(dense.Stack[float64](filters), dense.Stack[float64](trial)).AllRows()
}

// MeanTrial averages trials of one shape. One that is louder than most counts for less, by the inverse of its power,
// or a few blinks would outweigh the response.
func MeanTrial(trials [][][]float64, powers []float64) [][]float64 {
	usual := slices.Sorted(slices.Values(powers))[len(powers)/2]
	weights := lists.Map(powers, func(power float64) float64 { return 1 / max(power, usual) })
	floats.Scale(1/floats.Sum(weights), weights)
	return lists.Map(lists.Range(0, len(trials[0])), func(channel int) []float64 {
		return matrix.Combine(lists.Column(trials, channel), weights)
	})
}

var errNoFilters = errors.New("the trials' covariance is not finite")

// Xdawn returns the count filters of unit length that pass most of an evoked response's power for the signal's: the leading
// generalised eigenvectors of their covariances. The signal's must be positive definite. Those directions in which it has less
// than floor are left out, as an average reference leaves one with nothing in it, and so there may be fewer filters.
func Xdawn(response [][]float64, signal []float64, count int, floor float64) ([][]float64, error) {
	n := len(response)
	values, vectors, ok := eigenRows(signal)
	if !ok {
		return nil, errNoFilters
	}
	var whitening [][]float64
	for i := 0; i < n && (i == 0 || values[i] > floor); i++ {
		whitening = append(whitening, floats.ScaleTo(vectors[i], 1/math.Sqrt(values[i]), vectors[i]))
	}
	_, directions, ok := eigenRows(Covariance(Filtered(response, whitening), nil))
	if !ok {
		return nil, errNoFilters
	}
	filters := Filtered(whitening, directions[:min(count, len(directions))])
	for _, filter := range filters {
		floats.Scale(1/floats.Norm(filter, 2), filter)
	}
	return filters, nil
}

// eigenRows returns the eigenvalues, falling, and their vectors.
func eigenRows(x []float64) (values []float64, vectors [][]float64, ok bool) {
	values, vectors, err := matrix.Decompose(x)
	slices.Reverse(values)
	slices.Reverse(vectors)
	return values, vectors, err == nil
}

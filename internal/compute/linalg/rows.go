package linalg

// Sums of rows of one length, which may be vectors, matrices or channels.

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Combine returns Σ weights[i]·rows[i].
func Combine(rows [][]float64, weights []float64) []float64 {
	return CombineTo(make([]float64, len(rows[0])), rows, weights)
}

// CombineTo sets sum to Σ weights[i]·rows[i], and returns it.
func CombineTo(sum []float64, rows [][]float64, weights []float64) []float64 {
	clear(sum)
	for i, row := range rows {
		floats.AddScaled(sum, weights[i], row)
	}
	return sum
}

// Average returns the rows' arithmetic mean.
func Average(rows [][]float64) []float64 {
	return Combine(rows, slices.Repeat([]float64{1 / float64(len(rows))}, len(rows)))
}

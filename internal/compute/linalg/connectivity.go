package linalg

// The ways in which connectivity matrices are saved that make them no covariances.

import (
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

func blank(value float64) bool { return value == 0 || math.IsNaN(value) }

// anyAbove reports whether an entry above the diagonal, or with mirrored below it, passes a test.
func anyAbove(x []float64, mirrored bool, passes func(float64) bool) bool {
	n := Side(x)
	for i := range n {
		for j := i + 1; j < n; j++ {
			if mirrored && passes(x[j*n+i]) || !mirrored && passes(x[i*n+j]) {
				return true
			}
		}
	}
	return false
}

// FilledTriangle returns "upper" or "lower" for a matrix whose other triangle is zero or missing, and otherwise "".
func FilledTriangle(x []float64) string {
	filled := func(value float64) bool { return !blank(value) }
	switch upper, lower := anyAbove(x, false, filled), anyAbove(x, true, filled); {
	case upper && !lower:
		return "upper"
	case lower && !upper:
		return "lower"
	}
	return ""
}

func everyDiagonal(x []float64, passes func(float64) bool) bool {
	return !slices.ContainsFunc(Diagonal(x), func(value float64) bool { return !passes(value) })
}

// leftOut reports whether a diagonal entry is missing or zero. It allows for what subtracting the identity leaves of a
// computed 1.
func leftOut(value float64) bool { return !(math.Abs(value) > 1e-6) }

// unit reports whether a value is ±1, to the few digits that a text file may keep.
func unit(value float64) bool { return math.Abs(math.Abs(value)-1) < 1e-3 }

// zOfOne reports whether a value could be Fisher's transform of a 1, which programs clip to anywhere from 0.99 on:
// atanh 0.99 is 2.65.
func zOfOne(value float64) bool { return value > 2.6 }

// HasNoVariances reports whether the diagonal could be a correlation matrix's: it is ones, left out or, if transformed,
// Fisher's transform of ones.
func HasNoVariances(x []float64, transformed bool) bool {
	return everyDiagonal(x, func(value float64) bool { return leftOut(value) || unit(value) || transformed && zOfOne(value) })
}

// LooksLikeFisherZ reports whether the matrix has an infinite diagonal, or entries beyond ±1 beside a diagonal that
// holds no variances.
func LooksLikeFisherZ(x []float64) bool {
	beyondOne := func(value float64) bool { return math.Abs(value) > 1.001 }
	if HasNoVariances(x, false) {
		return anyAbove(x, false, beyondOne) || anyAbove(x, true, beyondOne)
	}
	infinite := slices.ContainsFunc(Diagonal(x), func(value float64) bool { return math.IsInf(value, 1) })
	return infinite && Side(x) > 1 && HasNoVariances(x, true)
}

// HasClippedZ reports whether the diagonal is all one number, which is Fisher's transform of a clipped 1.
func HasClippedZ(x []float64) bool {
	r := math.Tanh(x[0])
	const largest = 19.1 // of a float64 below 1
	return Side(x) > 1 && r > 0.989 && x[0] < largest && x[0] != math.Trunc(x[0]) &&
		everyDiagonal(x, func(value float64) bool { return math.Abs(value-x[0]) < 1e-4 })
}

// looksPartial reports whether the matrix could be partial correlations, which with their signs turned are a scaled
// precision matrix.
func looksPartial(x []float64) bool {
	turned := make([]float64, len(x))
	for i, value := range x {
		turned[i] = -value
	}
	SetUnitDiagonal(turned)
	return everyDiagonal(x, unit) && Exceeds(turned, 0)
}

// Recognise says what a bad matrix is instead of a covariance, and what to do about it. It returns "" if it cannot
// tell.
func Recognise(x []float64) string {
	hasEntries := anyAbove(x, false, func(value float64) bool { return !blank(value) })
	switch triangle := FilledTriangle(x); {
	case triangle != "" && LooksLikeFisherZ(x):
		return fmt.Sprintf("only its %s triangle is filled, with Fisher z values: give %s and %s", triangle, option.Layout.Is(triangle),
			option.FisherZ)
	case triangle != "" && everyDiagonal(x, leftOut):
		return fmt.Sprintf("only its %s triangle is filled, with no diagonal: give %s, and %s for correlations or %s for Fisher z values",
			triangle, option.Layout.Is(triangle), option.UnitDiagonal, option.FisherZ)
	case triangle != "":
		return fmt.Sprintf("only its %s triangle is filled: give %s", triangle, option.Layout.Is(triangle))
	case !hasEntries:
		return ""
	case LooksLikeFisherZ(x):
		return fmt.Sprintf("it looks like Fisher z values, the arctanh of correlations: %s turns them back", option.FisherZ)
	case everyDiagonal(x, leftOut):
		return fmt.Sprintf("its diagonal is zero or blank: if these are correlations, %s restores it, "+
			"and if they are Fisher z values, %s does", option.UnitDiagonal, option.FisherZ)
	case looksPartial(x) && !Exceeds(x, 0):
		return "it looks like partial correlations, which need not be positive definite: export the correlations or the precision matrices"
	}
	return ""
}

// SetUnitDiagonal sets the diagonal to ones, in place.
func SetUnitDiagonal(x []float64) {
	for i, n := 0, Side(x); i < n; i++ {
		x[i*n+i] = 1
	}
}

// UndoFisherZ turns z into r = tanh z, in place, with ones on the diagonal.
func UndoFisherZ(x []float64) {
	for i, z := range x {
		x[i] = math.Tanh(z)
	}
	SetUnitDiagonal(x)
}

// Mirror copies the upper or the lower triangle onto the other, in place, times a sign.
func Mirror(x []float64, upper bool, sign float64) {
	n := Side(x)
	for i := range n {
		for j := i + 1; j < n; j++ {
			if upper {
				x[j*n+i] = sign * x[i*n+j]
			} else {
				x[i*n+j] = sign * x[j*n+i]
			}
		}
	}
}

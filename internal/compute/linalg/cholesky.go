package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// cholesky returns the lower factor of X − floor·I, with the inverses of its diagonal in their place, or nil if there is none.
func cholesky(x []float64, floor float64) []float64 {
	n := Side(x)
	factor := make([]float64, n*n)
	for i := range n {
		row := factor[i*n:]
		for j := range i {
			row[j] = (x[i*n+j] - floats.Dot(row[:j], factor[j*n:j*n+j])) * factor[j*n+j]
		}
		pivot := x[i*n+i] - floor - floats.Dot(row[:i], row[:i])
		if !(pivot > 0) {
			return nil
		}
		row[i] = 1 / math.Sqrt(pivot)
	}
	return factor
}

// Cholesky returns the lower factor L of X = L Lᵀ, or nil if there is none.
func Cholesky(x []float64) []float64 {
	n, factor := Side(x), cholesky(x, 0)
	for i := 0; factor != nil && i < n; i++ {
		factor[i*n+i] = 1 / factor[i*n+i]
	}
	return factor
}

// Exceeds holds when every eigenvalue of a symmetric matrix is above floor, which it tells by trying
// the Cholesky factor of X − floor·I. That takes a small part of the time that the eigenvalues would.
func Exceeds(x []float64, floor float64) bool { return cholesky(x, floor) != nil }

// Inverse returns that of a positive definite matrix, as L⁻ᵀ L⁻¹, and nil for any other.
func Inverse(x []float64) []float64 {
	rest, whitener := square(slices.Clone(x)), Zeros[float64](Side(x), Side(x))
	if !whiten(whitener, rest) {
		return nil
	}
	return rest.SetGram(whitener.T()).Data
}

// whiten sets the lower triangle of w to L⁻¹, where X = L Lᵀ, and spoils x. It works by halves, so that nearly all the work is products.
func whiten(w, x Matrix[float64]) (isPositive bool) {
	const smallest = 8
	n := x.Rows
	if n <= smallest {
		return whitenByRows(w, x)
	}
	top := (n/2 + smallest - 1) / smallest * smallest
	rest := n - top
	first, second, corner := w.Part(0, 0, top, top), w.Part(top, top, rest, rest), w.Part(top, 0, rest, top)
	if !whiten(first, x.Part(0, 0, top, top)) {
		return false
	}
	below := corner.SetProduct(x.Part(top, 0, rest, top), first.T()) // L's lower left block
	explained, left := second.SetGram(below), x.Part(top, top, rest, rest)
	for i := range rest {
		floats.Sub(left.Row(i), explained.Row(i))
		clear(second.Row(i))
	}
	if !whiten(second, left) {
		return false
	}
	corner.SetProduct(second, x.Part(top, 0, rest, top).SetProduct(below, first))
	for i := range rest {
		floats.Scale(-1, corner.Row(i))
	}
	return true
}

// whitenByRows eliminates one variable after another, and does the same to the identity.
func whitenByRows(w, x Matrix[float64]) (isPositive bool) {
	for k := range x.Rows {
		pivot, own := x.Row(k)[k], w.Row(k)[:k+1]
		if own[k] = 1; !(pivot > 0) {
			return false
		}
		for i := k + 1; i < x.Rows; i++ {
			row, later := x.Row(i), w.Row(i)
			ratio := row[k] / pivot
			for j := k + 1; j <= i; j++ {
				row[j] -= ratio * x.Row(j)[k]
			}
			for j, entry := range own {
				later[j] -= ratio * entry
			}
		}
		floats.Scale(1/math.Sqrt(pivot), own)
	}
	return true
}

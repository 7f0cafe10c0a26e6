package matrix

import (
	"math"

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

// Exceeds holds when every eigenvalue of a symmetric matrix is above floor, which it tells by trying
// the Cholesky factor of X − floor·I. That takes a small part of the time that the eigenvalues would.
func Exceeds(x []float64, floor float64) bool { return cholesky(x, floor) != nil }

// Inverse returns that of a positive definite matrix, as L⁻ᵀ L⁻¹, and nil for any other.
func Inverse(x []float64) []float64 {
	n, factor := Side(x), cholesky(x, 0)
	if factor == nil {
		return nil
	}
	upper := make([]float64, n*n) // L⁻ᵀ
	for j := range n {
		row := upper[j*n:]
		row[j] = factor[j*n+j]
		for i := j + 1; i < n; i++ {
			row[i] = -floats.Dot(factor[i*n+j:i*n+i], row[j:i]) * factor[i*n+i]
		}
	}
	inverse := factor
	for i := range n {
		for j := range i + 1 {
			inverse[i*n+j] = floats.Dot(upper[i*n+i:(i+1)*n], upper[j*n+i:(j+1)*n])
			inverse[j*n+i] = inverse[i*n+j]
		}
	}
	return inverse
}

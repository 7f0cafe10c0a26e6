package linalg

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// lapack is called directly, because these routines run for every matrix of a fit and gonum's package mat would copy each one again.
var lapack gonum.Implementation

// Cholesky returns the lower factor L of X = L Lᵀ, or nil if X is not positive definite. It reads the lower triangle.
func Cholesky(x []float64) []float64 {
	n, factor := Side(x), slices.Clone(x)
	if !lapack.Dpotf2(blas.Lower, n, factor, max(n, 1)) {
		return nil
	}
	for i := range n {
		clear(factor[i*n+i+1 : (i+1)*n])
	}
	return factor
}

// Exceeds reports whether every eigenvalue of a symmetric matrix is above floor. It tries the Cholesky factor of X − floor·I, which
// takes a small part of the time that the eigenvalues would.
func Exceeds(x []float64, floor float64) bool {
	n := Side(x)
	shifted, giveBack := Borrow[float64](n, n)
	defer giveBack()
	copy(shifted.Data, x)
	for i := range n {
		shifted.Data[i*n+i] -= floor
	}
	return lapack.Dpotf2(blas.Lower, n, shifted.Data, max(n, 1))
}

// Whitener returns L⁻¹, where X = L Lᵀ, or nil if X is not positive definite. It solves for one row after another, which is faster
// than gonum's Dtrti2, as that walks down the columns.
func Whitener(x []float64) []float64 {
	n, w := Side(x), Cholesky(x)
	for i := 0; w != nil && i < n; i++ {
		row, inverse := w[i*n:][:i], 1/w[i*n+i]
		blas64.Implementation().Dtrmv(blas.Lower, blas.Trans, blas.NonUnit, i, w, n, row, 1)
		floats.Scale(-inverse, row)
		w[i*n+i] = inverse
	}
	return w
}

// Inverse returns X⁻¹ = L⁻ᵀ L⁻¹, or nil if X is not positive definite.
func Inverse(x []float64) []float64 {
	whitener := Whitener(x)
	if whitener == nil {
		return nil
	}
	return Gram(square(whitener).T()).Data
}

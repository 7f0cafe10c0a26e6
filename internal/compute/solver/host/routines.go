package host

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

var lapacks gonum.Implementation

// eigenvalues takes X to those.
func eigenvalues(n int, results, operands [][]float64) bool {
	x, work := operands[0], make([]float64, 3*n)
	return symmetrise(n, x) && lapacks.Dsyev(lapack.EVNone, blas.Upper, n, x, n, results[0], work, len(work))
}

// decompose takes X to its eigenvalues, and its eigenvectors as rows. Dsyev does the same in twice the time, as it rotates columns.
func decompose(n int, results, operands [][]float64) bool {
	x, values, basis := operands[0], results[0], results[1]
	if !symmetrise(n, x) {
		return false
	}
	scale := max(floats.Norm(x, math.Inf(1)), 0x1p-1000)
	floats.Scale(1/scale, x)
	beside, reflectors, work := make([]float64, n), make([]float64, n), make([]float64, n)
	lapacks.Dsytd2(blas.Lower, n, x, n, values, beside[:n-1], reflectors[:n-1])
	lapacks.Dorgtr(blas.Lower, n, x, n, reflectors[:n-1], work, n)
	transpose(n, basis, x)
	converged := iterateQL(values, beside, basis)
	floats.Scale(scale, values)
	return converged
}

// recompose takes Λ and Uᵀ to U Λ Uᵀ.
func recompose(n int, results, operands [][]float64) bool {
	values, vectors, y := operands[0], operands[1], results[0]
	transpose(n, vectors, vectors)
	scaled := make([]float64, n)
	for i := range n {
		floats.MulTo(scaled, vectors[i*n:][:n], values)
		for j := range i + 1 {
			y[i*n+j] = floats.Dot(scaled, vectors[j*n:][:n])
			y[j*n+i] = y[i*n+j]
		}
	}
	return true
}

// cholesky takes X to L.
func cholesky(n int, results, operands [][]float64) bool {
	x, factor := operands[0], results[0]
	if !symmetrise(n, x) || !lapacks.Dpotf2(blas.Lower, n, x, n) {
		return false
	}
	clear(factor)
	for i := range n {
		copy(factor[i*n:], x[i*n:i*n+i+1])
	}
	return true
}

// transpose may work in place.
func transpose(n int, to, from []float64) {
	for i := range n {
		for j := range i + 1 {
			to[i*n+j], to[j*n+i] = from[j*n+i], from[i*n+j]
		}
	}
}

// symmetrise also tells whether the matrix is finite.
func symmetrise(n int, x []float64) (finite bool) {
	var zero float64
	for i := range n {
		for j := range i + 1 {
			mean := x[i*n+j]/2 + x[j*n+i]/2
			x[i*n+j], x[j*n+i] = mean, mean
			zero += mean - mean
		}
	}
	return !math.IsNaN(zero)
}

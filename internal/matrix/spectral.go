package matrix

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
)

var errNoSpectrum = option.Text("a mean or a reference is not finite; try %s", option.DType.Is("float64"))

// Decompose returns the eigenvalues of sym(X), rising, and the eigenvectors as columns.
func Decompose(x []float64) ([]float64, *mat.Dense, error) {
	n := Side(x)
	symmetric := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			symmetric.SetSym(i, j, (x[i*n+j]+x[j*n+i])/2)
		}
	}
	var eigen mat.EigenSym
	if sum := floats.Sum(x); math.IsNaN(sum-sum) || !eigen.Factorize(symmetric, true) {
		return nil, nil, errNoSpectrum
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	return eigen.Values(nil), &vectors, nil
}

// Recompose returns U f(Λ) Uᵀ.
func Recompose(values []float64, vectors *mat.Dense, f func(value float64) float64) []float64 {
	scaled, mapped := mat.DenseCopyOf(vectors), lists.Map(values, f)
	for i := range values {
		floats.Mul(scaled.RawRowView(i), mapped)
	}
	var y mat.Dense
	y.Mul(scaled, vectors.T())
	return y.RawMatrix().Data
}

// Product returns A B.
func Product(a, b []float64) []float64 {
	n := Side(a)
	var product mat.Dense
	product.Mul(mat.NewDense(n, n, a), mat.NewDense(n, n, b))
	return product.RawMatrix().Data
}

// Congruence returns Fᵀ X F. It is quick for small matrices.
func Congruence(x, frame []float64) []float64 {
	n := Side(x)
	half, whole := make([]float64, n*n), make([]float64, n*n)
	for i := range n {
		for k := range n {
			floats.AddScaled(half[i*n:(i+1)*n], x[i*n+k], frame[k*n:(k+1)*n])
		}
	}
	for i := range n {
		for k := range n {
			floats.AddScaled(whole[i*n:(i+1)*n], frame[k*n+i], half[k*n:(k+1)*n])
		}
	}
	return whole
}

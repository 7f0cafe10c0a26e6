package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

var errNoSpectrum = option.LazyError("a mean or a reference is not finite; try %s", option.DType.Is("float64"))

func square(x []float64) Matrix[float64] { return Of(x, Side(x), Side(x)) }

// Decompose returns the eigenvalues of sym(X), rising, and the eigenvector of each.
func Decompose(x []float64) (values []float64, vectors [][]float64, err error) {
	values, rows, ok := Eigen(square(x))
	if !ok {
		return nil, nil, errNoSpectrum
	}
	return values, rows.AllRows(), nil
}

// Recompose returns U f(Λ) Uᵀ.
func Recompose(values []float64, vectors [][]float64, f func(value float64) float64) []float64 {
	basis := Stack[float64](vectors)
	scaled := basis.Clone()
	for i, value := range values {
		floats.Scale(f(value), scaled.Row(i))
	}
	return Product(scaled.T(), basis).Data
}

// SquareProduct returns A B.
func SquareProduct(a, b []float64) []float64 { return Product(square(a), square(b)).Data }

// Congruence returns Fᵀ X F.
func Congruence(x, frame []float64) []float64 {
	return Product(square(frame).T(), Product(square(x), square(frame))).Data
}

package matrix

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/option"
)

var errNoSpectrum = option.Text("a mean or a reference is not finite; try %s", option.DType.Is("float64"))

func square(x []float64) dense.Matrix[float64] { return dense.Of(x, Side(x), Side(x)) }

// Decompose returns the eigenvalues of sym(X), rising, and the eigenvector of each.
func Decompose(x []float64) (values []float64, vectors [][]float64, err error) {
	values, rows, ok := dense.Eigen(square(x))
	if !ok {
		return nil, nil, errNoSpectrum
	}
	return values, rows.AllRows(), nil
}

// Recompose returns U f(Λ) Uᵀ.
func Recompose(values []float64, vectors [][]float64, f func(value float64) float64) []float64 {
	basis := dense.Stack[float64](vectors)
	scaled := basis.Clone()
	for i, value := range values {
		floats.Scale(f(value), scaled.Row(i))
	}
	return dense.Product(scaled.T(), basis).Data
}

// Product returns A B.
func Product(a, b []float64) []float64 { return dense.Product(square(a), square(b)).Data }

// Congruence returns Fᵀ X F.
func Congruence(x, frame []float64) []float64 {
	return dense.Product(square(frame).T(), dense.Product(square(x), square(frame))).Data
}

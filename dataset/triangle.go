package dataset

import (
	"fmt"
	"math"
)

const layoutChoices = "give --layout upper (the upper triangle by rows, as np.triu_indices), lower (the lower triangle by rows, as np.tril_indices) " +
	"or nilearn (lower, with the diagonal divided by √2), and --unit-diagonal if the diagonal was left out"

// A triangle is the order in which half of a matrix is listed.
type triangle struct {
	layout       string
	unitDiagonal bool
}

func (t triangle) length(n int) int {
	if t.unitDiagonal {
		n--
	}
	return n * (n + 1) / 2
}

func (r *reading) triangleForm(values int) (form, error) {
	t, n := &triangle{r.Layout, r.UnitDiagonal}, 1
	for t.length(n) < values {
		n++
	}
	if t.length(n) != values {
		return form{}, fmt.Errorf("rows of %d values are no triangle: the nearest have %d and %d; look for a missing or extra column", values, t.length(n-1), t.length(n))
	}
	return form{n: n, triangle: t}, nil
}

// fill returns the whole matrix. mirror is 1 for a real part, and −1 for an imaginary one, which may be nil.
func (t triangle) fill(values []float64, n int, mirror float64) []float64 {
	if values == nil {
		return nil
	}
	x := make([]float64, n*n)
	for i := range n {
		for j := range n {
			switch {
			case i == j && t.unitDiagonal:
				x[i*n+i] = max(mirror, 0)
			case i == j && t.layout == "nilearn":
				x[i*n+i], values = values[0]*math.Sqrt2, values[1:]
			case i == j || (i < j) == (t.layout == "upper"):
				x[j*n+i] = mirror * values[0]
				x[i*n+j], values = values[0], values[1:]
			}
		}
	}
	return x
}

package stack

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// Weigh returns how much each of several spans of the vectors should count, with a sum of 1. It raises the marginal likelihood of some
// rows' targets under the covariance S = Σ wᵢ Kᵢ + σ I, by the fixed-point steps wᵢ ← wᵢ √(αᵀ Kᵢ α / tr(S⁻¹ Kᵢ)), where α = S⁻¹ t
// and Kᵢ is a span's Gram matrix.
func (l Lesson) Weigh(vectors [][]float64, spans [][2]int, rows []int) []float64 {
	const steps = 15
	n, mean, grams := len(rows), l.Mean(rows), l.triangles(vectors, spans, rows)
	targets := dense.Zeros[float64](n, len(mean))
	for i, row := range rows {
		floats.SubTo(targets.Row(i), l.Targets[row], mean)
	}
	noise := floats.Dot(targets.Data, targets.Data) / float64(2*n*len(mean))
	weights := slices.Repeat([]float64{noise / float64(len(spans))}, len(spans))
	sum, fitAndCost := dense.Zeros[float32](1, grams.Columns), dense.Zeros[float32](2, grams.Columns)
	covariance, outer := make([]float64, n*n), dense.Zeros[float64](n, n)
	for range steps {
		unpack(covariance, sum.SetProduct(dense.Stack[float32]([][]float64{weights}), grams).Data, noise)
		inverse := matrix.Inverse(covariance)
		if inverse == nil { // The targets are fitted with no noise left, or do not vary.
			break
		}
		outer.SetGram(dense.Product(dense.Of(inverse, n, n), targets))
		floats.Scale(1/float64(len(mean)), outer.Data)
		packTwice(fitAndCost.Row(0), outer.Data)
		packTwice(fitAndCost.Row(1), inverse)
		for i, traces := range dense.Product(grams, fitAndCost.T()).AllRows() {
			if fit, cost := traces[0], traces[1]; cost > 0 {
				weights[i] *= math.Sqrt(float64(max(0, fit) / cost))
			}
		}
		noise *= math.Sqrt(matrix.Power(outer.Data) / matrix.Power(inverse))
	}
	if total := floats.Sum(weights); !(total > 0) || math.IsInf(total, 0) {
		weights = slices.Repeat([]float64{1}, len(spans))
	}
	return floats.ScaleTo(weights, 1/floats.Sum(weights), weights)
}

// triangles has a row for each span: the lower triangle of its Gram matrix on some rows, doubled within each of the People.
func (l Lesson) triangles(vectors [][]float64, spans [][2]int, rows []int) dense.Matrix[float32] {
	n, owners := len(rows), make([]int, len(vectors))
	for person, own := range l.People {
		for _, row := range own {
			owners[row] = 1 + person
		}
	}
	owners = lists.Pick(owners, rows)
	all, gram := dense.Stack[float32](lists.Pick(vectors, rows)), dense.Zeros[float32](n, n)
	triangles := dense.Zeros[float32](len(spans), n*(n+1)/2)
	for k, span := range spans {
		gram.SetGram(all.Part(0, span[0], n, span[1]-span[0]))
		for i, owner := range owners {
			row := triangles.Row(k)[i*(i+1)/2:][:i+1]
			copy(row, gram.Row(i))
			for j := 0; owner > 0 && j <= i; j++ {
				if owners[j] == owner {
					row[j] *= 2
				}
			}
		}
	}
	return triangles
}

// unpack sets x to the symmetric matrix of a lower triangle, with a number added to its diagonal.
func unpack(x []float64, triangle []float32, added float64) {
	n := matrix.Side(x)
	for i := range n {
		dense.Convert(x[i*n:][:i+1], triangle[i*(i+1)/2:])
		x[i*n+i] += added
	}
	matrix.Mirror(x, false, 1)
}

// packTwice sets the vector whose dot product with a lower triangle is the trace of the two symmetric matrices' product.
func packTwice(triangle []float32, x []float64) {
	n := matrix.Side(x)
	for i := range n {
		row := triangle[i*(i+1)/2:][:i+1]
		for j, entry := range x[i*n:][:len(row)] {
			row[j] = float32(2 * entry)
		}
		row[i] /= 2
	}
}

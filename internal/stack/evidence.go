package stack

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// Weigh returns how much each of several sets of vectors should count, with a sum of 1. It raises the marginal likelihood of some
// rows' targets under the covariance S = Σ wᵢ Kᵢ + σ I, by the fixed-point steps wᵢ ← wᵢ √(αᵀ Kᵢ α / tr(S⁻¹ Kᵢ)), where α = S⁻¹ t.
// grams has each Kᵢ, of just those rows and as LowerGram gives it.
func (l Lesson) Weigh(grams [][]float64, rows []int) []float64 {
	const steps = 15
	n, mean := len(rows), l.Mean(rows)
	targets := mat.NewDense(n, len(mean), nil)
	for i, row := range rows {
		floats.SubTo(targets.RawRowView(i), l.Targets[row], mean)
	}
	noise := math.Pow(mat.Norm(targets, 2), 2) / float64(2*n*len(mean))
	weights := slices.Repeat([]float64{noise / float64(len(grams))}, len(grams))
	for range steps {
		inverse := matrix.Inverse(unpacked(matrix.Combine(grams, weights), n, noise))
		if inverse == nil { // The targets are fitted with no noise left, or do not vary.
			break
		}
		var alpha, outer mat.Dense
		alpha.Mul(mat.NewDense(n, n, inverse), targets)
		outer.Mul(&alpha, alpha.T())
		outer.Scale(1/float64(len(mean)), &outer)
		fit, cost := packedTwice(outer.RawMatrix().Data, n), packedTwice(inverse, n)
		for i, gram := range grams {
			if price := floats.Dot(gram, cost); price > 0 {
				weights[i] *= math.Sqrt(max(0, floats.Dot(gram, fit)) / price)
			}
		}
		noise *= math.Sqrt(outer.Trace() / floats.Sum(matrix.Diagonal(inverse)))
	}
	if !(floats.Sum(weights) > 0) {
		weights = slices.Repeat([]float64{1}, len(grams))
	}
	return floats.ScaleTo(weights, 1/floats.Sum(weights), weights)
}

// LowerGram returns the lower triangle, by rows, of the Gram matrix of some rows' vectors, doubled within each of the People.
func (l Lesson) LowerGram(vectors [][]float64, rows []int) []float64 {
	owners := make([]int, len(vectors))
	for person, own := range l.People {
		for _, row := range own {
			owners[row] = 1 + person
		}
	}
	triangle := make([]float64, 0, len(rows)*(len(rows)+1)/2)
	for i, row := range rows {
		for _, other := range rows[:i+1] {
			product := floats.Dot(vectors[row], vectors[other])
			if owners[row] > 0 && owners[row] == owners[other] {
				product *= 2
			}
			triangle = append(triangle, product)
		}
	}
	return triangle
}

// unpacked returns the symmetric matrix of a lower triangle, with a number added to its diagonal.
func unpacked(triangle []float64, n int, added float64) []float64 {
	x := make([]float64, n*n)
	for i := range n {
		copy(x[i*n:], triangle[i*(i+1)/2:][:i+1])
		x[i*n+i] += added
	}
	matrix.Mirror(x, false, 1)
	return x
}

// packedTwice returns the vector whose dot product with a lower triangle is the trace of the two symmetric matrices' product.
func packedTwice(x []float64, n int) []float64 {
	triangle := make([]float64, n*(n+1)/2)
	for i := range n {
		row := triangle[i*(i+1)/2:][:i+1]
		floats.ScaleTo(row, 2, x[i*n:][:i+1])
		row[i] /= 2
	}
	return triangle
}

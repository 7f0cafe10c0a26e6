package stage

// How much of the tangent vectors is the confounds' doing.
//
// Regressed on the confounds alone, the vectors lose whatever part of the labels' effect goes with those. Regressed on both, they keep
// it, but also keep noise that looks like it, and held-out rows then score far below chance. So the labels' effect is kept as far as
// it stands out from noise, by James and Stein's factor.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// A regression has a row of each for every matrix.
type regression struct{ vectors, confounds, labels [][]float64 }

// effectsOf returns a vector for each number of the confounds, and the share of the labels' effect that it leaves out of them.
func effectsOf(r regression, groups []string) (effects [][]float64, kept float64) {
	kept = r.byPerson(groups).jamesSteinFactor()
	// B = C⁺ (V − kept · Y Ỹ⁺ V), where Ỹ is what the confounds do not predict of Y.
	confounds, labels := centred(r.confounds), centred(r.labels)
	weights := spanOf(confounds, 1).inverse
	if kept > 0 {
		var carried mat.Dense
		carried.Product(weights, labels, r.ownPartOfLabels().inverse)
		carried.Scale(kept, &carried)
		weights.Sub(weights, &carried)
	}
	return lists.Map(rowsOf(weights), func(w []float64) []float64 { return linalg.Combine(r.vectors, w) }), kept
}

func rowsOf(m *mat.Dense) [][]float64 {
	return lists.Map(lists.Range(0, m.RawMatrix().Rows), m.RawRowView)
}

// centred has columns of mean 0.
func centred(rows [][]float64) *mat.Dense {
	m, mean := mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...)), linalg.Average(rows)
	for _, row := range rowsOf(m) {
		floats.Sub(row, mean)
	}
	return m
}

// A span is that of a matrix's columns, less the directions that are only rounding.
type span struct {
	basis   [][]float64 // orthonormal
	inverse *mat.Dense  // Moore and Penrose's
}

// spanOf takes the size of an entry that is not negligible.
func spanOf(m *mat.Dense, size float64) (s span) {
	const negligible = 1e-7
	rows, columns := m.Dims()
	s.inverse = mat.NewDense(columns, rows, nil)
	var svd mat.SVD
	if !svd.Factorize(m, mat.SVDThin) {
		return s
	}
	var left, right mat.Dense
	svd.UTo(&left)
	svd.VTo(&right)
	for k, value := range svd.Values(nil) {
		if value > negligible*size*math.Sqrt(float64(rows)) {
			s.basis = append(s.basis, mat.Col(nil, k, &left))
			s.inverse.RankOne(s.inverse, 1/value, right.ColView(k), left.ColView(k))
		}
	}
	return s
}

func (r regression) ownPartOfLabels() span {
	confounds, labels := centred(r.confounds), centred(r.labels)
	var own mat.Dense
	own.Product(confounds, spanOf(confounds, 1).inverse, labels)
	own.Sub(labels, &own)
	return spanOf(&own, mat.Norm(labels, 2)/math.Sqrt(float64(len(r.labels))))
}

// byPerson averages each group's rows, if most groups have one label: their scans are then not independent.
func (r regression) byPerson(groups []string) regression {
	people := lists.Partition(groups)
	varies := func(rows []int) bool {
		return slices.ContainsFunc(rows, func(row int) bool { return !slices.Equal(r.labels[row], r.labels[rows[0]]) })
	}
	if 2*lists.Count(people, varies) >= len(people) {
		return r
	}
	means := func(all [][]float64) [][]float64 {
		return lists.Map(people, func(rows []int) []float64 { return linalg.Average(lists.Pick(all, rows)) })
	}
	return regression{means(r.vectors), means(r.confounds), means(r.labels)}
}

// jamesSteinFactor is 1 − (what noise would give)/(the labels' sum of squares), and 0 unless that sum passes Dempster's
// test for many features.
func (r regression) jamesSteinFactor() float64 {
	const significant = 2.5 // standard deviations
	count := len(r.vectors)
	labels := r.ownPartOfLabels().basis
	constant := slices.Repeat([]float64{1 / math.Sqrt(float64(count))}, count)
	basis := slices.Concat(labels, spanOf(centred(r.confounds), 1).basis, [][]float64{constant})
	tested, freedom := float64(len(labels)), float64(count-len(basis))
	if tested == 0 || freedom < 2 {
		return 0
	}
	along := lists.Map(basis, func(direction []float64) []float64 { return linalg.Combine(r.vectors, direction) })
	ofLabels := sumOfSquares(along[:len(labels)])
	noise := (sumOfSquares(r.vectors) - sumOfSquares(along)) / freedom // tr Σ
	spread := math.Sqrt(2 * tested * (1 + tested/freedom) * r.squaredNoise(basis, along, noise))
	if !(ofLabels > tested*noise+significant*spread) {
		return 0
	}
	return 1 - tested*noise/ofLabels
}

func sumOfSquares(vectors [][]float64) (sum float64) {
	for _, v := range vectors {
		sum += floats.Dot(v, v)
	}
	return sum
}

// squaredNoise estimates tr Σ² from the products of pairs of residuals, less what fitting the basis has put into them.
func (r regression) squaredNoise(basis, along [][]float64, noise float64) float64 {
	const enough = 100
	var residuals, places [][]float64
	for _, row := range lists.Sample(len(r.vectors), enough, 0) {
		place := lists.Column(basis, row)
		fitted := linalg.Combine(along, place)
		residuals, places = append(residuals, floats.SubTo(fitted, r.vectors[row], fitted)), append(places, place)
	}
	var sum, weight float64
	for i := range residuals {
		for j := range i {
			sum += math.Pow(floats.Dot(residuals[i], residuals[j])+noise*floats.Dot(places[i], places[j]), 2)
			weight += (1 - floats.Dot(places[i], places[i])) * (1 - floats.Dot(places[j], places[j]))
		}
	}
	return sum / weight
}

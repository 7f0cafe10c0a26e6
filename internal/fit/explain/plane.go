package explain

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// principalPlane finds two principal axes by power iteration, taking each out of a copy of the rows. A full
// decomposition of a thousand rows would take a second, for two of its vectors.
func principalPlane(rows [][]float64) (points [][2]float64, shares [2]float64) {
	const iterations, tiny = 40, 1e-300
	points = make([][2]float64, len(rows))
	scores, total := make([]float64, len(rows)), tiny
	random := rand.New(rand.NewPCG(0, 0))
	rows = lists.Map(rows, slices.Clone)
	for _, row := range rows {
		total += floats.Dot(row, row)
	}
	for k := range 2 {
		for i := range scores {
			scores[i] = random.NormFloat64()
		}
		var axis []float64
		for range iterations {
			axis = linalg.Combine(rows, scores)
			floats.Scale(1/(floats.Norm(axis, 2)+tiny), axis)
			for i, row := range rows {
				scores[i] = floats.Dot(row, axis)
			}
		}
		for i, row := range rows {
			points[i][k] = scores[i]
			floats.AddScaled(row, -scores[i], axis)
		}
		shares[k] = floats.Dot(scores, scores) / total
	}
	return points, shares
}

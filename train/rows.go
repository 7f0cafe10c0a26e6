package train

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

func column(rows [][]float64, k int) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = row[k]
	}
	return values
}

// combined is Σ weights[i]·rows[i].
func combined(rows [][]float64, weights []float64) []float64 {
	sum := make([]float64, len(rows[0]))
	for i, row := range rows {
		floats.AddScaled(sum, weights[i], row)
	}
	return sum
}

// without returns the rows below count that are not among the sorted ones.
func without(count int, sorted []int) []int {
	return slices.DeleteFunc(lists.Range(0, count), func(row int) bool {
		_, found := slices.BinarySearch(sorted, row)
		return found
	})
}

// partition lists the rows of each key, in the order in which the keys first appear.
func partition[K comparable](keys []K) (parts [][]int) {
	places := map[K]int{}
	for row, key := range keys {
		if _, seen := places[key]; !seen {
			places[key], parts = len(parts), append(parts, nil)
		}
		parts[places[key]] = append(parts[places[key]], row)
	}
	return parts
}

// sample draws at most limit of count rows, in order. It is random because a stride could fall in step with the labels.
func sample(count, limit int, seed uint64) []int {
	if count <= limit {
		return lists.Range(0, count)
	}
	return slices.Sorted(slices.Values(rand.New(rand.NewPCG(seed, 0)).Perm(count)[:limit]))
}

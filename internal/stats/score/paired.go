package score

// Comparing two models on the same units.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// MeanDifference returns the mean, and the ends of Student's 95% interval, which are NaN for one difference.
func MeanDifference(differences []float64) (mean, low, high float64) {
	mean, spread := stat.MeanStdDev(differences, nil)
	count := float64(len(differences))
	if count < 2 {
		return mean, math.NaN(), math.NaN()
	}
	reach := spread / math.Sqrt(count) * distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(1-tail)
	return mean, mean - reach, mean + reach
}

// Wilcoxon is the two-sided p-value of the signed-rank test, as SciPy finds it by default: zeros are dropped, and it is exact for
// up to 50 differences, or up to 13 with ties or zeros among them.
func Wilcoxon(differences []float64) float64 {
	const mostExact, mostExactWithTies = 50, 13
	signed := lists.Keep(differences, func(d float64) bool { return d != 0 })
	if signed == nil {
		return 1
	}
	slices.SortFunc(signed, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
	ties := lists.Partition(lists.Map(signed, math.Abs))
	var ranks []int // doubled, so that the mean rank of a tie is whole
	positive := 0
	for _, places := range ties {
		for _, place := range places {
			ranks = append(ranks, places[0]+places[len(places)-1]+2)
			if signed[place] > 0 {
				positive += ranks[place]
			}
		}
	}
	total := len(ranks) * (len(ranks) + 1)
	lesser := min(positive, total-positive)
	if count := len(differences); count <= mostExactWithTies || count <= mostExact && len(ties) == count {
		return min(1, 2*chanceOfAtMost(lesser, ranks))
	}
	var variance float64
	for _, rank := range ranks {
		variance += float64(rank) * float64(rank) / 4
	}
	return 2 * distuv.UnitNormal.CDF((float64(lesser)-float64(total)/2)/math.Sqrt(variance))
}

// chanceOfAtMost is that of the sum of a random subset of the ranks.
func chanceOfAtMost(sum int, ranks []int) float64 {
	chances := make([]float64, sum+1)
	chances[0] = 1
	for _, rank := range ranks {
		for s := sum; s >= rank; s-- {
			chances[s] += chances[s-rank]
		}
		floats.Scale(0.5, chances)
	}
	return floats.Sum(chances)
}

// Names has the words for each score by which two models may be compared, under its JSON key.
var Names = map[string]string{"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "mae": "mean absolute error"}

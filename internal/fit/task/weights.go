package task

// How much each row counts.

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// Weight is 1 where the set has none.
func Weight(set *dataset.Set, row int) float64 {
	if len(set.Weights) == 0 {
		return 1
	}
	return set.Weights[row]
}

// Weights lists every row's.
func Weights(set *dataset.Set) []float64 {
	return lists.Map(lists.Range(0, set.Len()), func(row int) float64 { return Weight(set, row) })
}

// Totals is Counts, with each row counted by its weight.
func (t Task) Totals(set *dataset.Set) []float64 {
	totals := make([]float64, len(t.Outputs))
	for row := range set.Labels {
		totals[t.Class(set, row)] += Weight(set, row)
	}
	return totals
}

// withoutWeightless leaves out the rows whose weight is 0, and scales the weights of the others to a mean of 1.
func withoutWeightless(set *dataset.Set) (*dataset.Set, error) {
	if len(set.Weights) == 0 {
		return set, nil
	}
	kept := lists.Where(set.Len(), func(row int) bool { return set.Weights[row] > 0 })
	if kept == nil {
		return nil, message.BadData(set.Name(), "every weight is zero; give some trials a positive weight")
	}
	set = set.Subset(kept)
	floats.Scale(1/floats.Max(set.Weights), set.Weights) // so that their sum cannot overflow
	floats.Scale(float64(len(kept))/floats.Sum(set.Weights), set.Weights)
	return set, nil
}

// ClassWeights reads a list such as "rest=1,move=3". A class that it does not name has the weight 1.
func (t Task) ClassWeights(list string) ([]float64, error) {
	weights := slices.Repeat([]float64{1}, len(t.Outputs))
	for item := range strings.SplitSeq(list, ",") {
		at := strings.LastIndex(item, "=")
		class := slices.Index(t.Outputs, strings.TrimSpace(item[:max(at, 0)]))
		weight, err := strconv.ParseFloat(strings.TrimSpace(item[at+1:]), 64)
		if class < 0 || err != nil || !(weight > 0) || math.IsInf(weight, 0) {
			return nil, message.BadOption(option.ClassWeight, list, "cannot use %q; give none, balanced, or a positive weight for some of "+
				"the classes %s, each as CLASS=WEIGHT", item, lists.Quote(t.Outputs))
		}
		weights[class] = weight
	}
	return weights, nil
}

// Weighted returns the set with each row's weight multiplied by that of its class.
func (t Task) Weighted(set *dataset.Set, classWeights []float64) *dataset.Set {
	weighted := *set
	weighted.Weights = Weights(set)
	floats.Mul(weighted.Weights, lists.Pick(classWeights, t.Classes(set)))
	return &weighted
}

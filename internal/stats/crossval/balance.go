package crossval

import (
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// Evened gives every fold as many training units of each class, where units have one label and some fold holds out no
// unit of some class. It says whether it left any out for that.
//
// Holding out one patient leaves the controls a majority, which a model then favours: on noise, its pooled predictions
// come out far below chance. With one control left out too, no model can tell the held label from what it was given.
func (d Design) Evened(folds []Fold) (evened []Fold, changed bool) {
	classes := len(lists.Distinct(d.Labels))
	lacksAClass := func(f Fold) bool { return len(lists.Distinct(lists.Pick(d.Labels, f.Held))) < classes }
	if d.Continuous || d.GroupRows() != nil && !d.MostlyLabelledByGroup() || !slices.ContainsFunc(folds, lacksAClass) {
		return folds, false
	}
	units := lists.Map(folds, func(f Fold) map[int][][]int { return d.unitsByClass(f.Train) })
	fewest := map[int]int{}
	for _, byClass := range units {
		for class, ofClass := range byClass {
			if least, seen := fewest[class]; !seen || len(ofClass) < least {
				fewest[class] = len(ofClass)
			}
		}
	}
	for i, fold := range folds {
		spare := map[int]bool{}
		heldSize := float64(len(fold.Held)) / float64(len(d.unitsOf(fold.Held)))
		for class, ofClass := range units[i] {
			for _, row := range slices.Concat(nearestInSize(ofClass, heldSize, i)[:len(ofClass)-fewest[class]]...) {
				spare[row], changed = true, true
			}
		}
		fold.Train = lists.Keep(fold.Train, func(row int) bool { return !spare[row] })
		evened = append(evened, fold)
	}
	return evened, changed
}

func (d Design) unitsOf(rows []int) [][]int {
	if d.GroupRows() == nil {
		return singletons(rows)
	}
	return lists.Split(rows, d.Groups)
}

// unitsByClass passes over the groups that have several labels.
func (d Design) unitsByClass(rows []int) map[int][][]int {
	byClass := map[int][][]int{}
	for _, unit := range lists.Keep(d.unitsOf(rows), d.HasOneLabel) {
		byClass[d.Labels[unit[0]]] = append(byClass[d.Labels[unit[0]]], unit)
	}
	return byClass
}

// nearestInSize sorts units so that leaving out the first also keeps the classes' shares of the rows. Equals take turns.
func nearestInSize(units [][]int, size float64, turn int) [][]int {
	turn %= len(units)
	sorted := slices.Concat(units[turn:], units[:turn])
	slices.SortStableFunc(sorted, func(a, b []int) int {
		return int(math.Round(math.Abs(float64(len(a))-size) - math.Abs(float64(len(b))-size)))
	})
	return sorted
}

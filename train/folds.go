package train

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

const defaultFolds = 5

// groupRows lists the rows of each group, or nothing where there are fewer than two.
func (x examples) groupRows() [][]int {
	if groups := partition(x.Groups); len(groups) > 1 {
		return groups
	}
	return nil
}

// labelledByGroup holds when no group mixes labels, as with subjects and their diagnoses.
func (x examples) labelledByGroup() bool {
	groups := x.groupRows()
	return groups != nil && !slices.ContainsFunc(groups, func(rows []int) bool { return !x.alike(rows) })
}

// folds returns the held-out rows of up to count folds: whole groups dealt in turn, or without groups each class
// cut into contiguous blocks. Neighbours in a recording are alike, so shuffled folds would flatter.
func (x examples) folds(count int) [][]int {
	folds, groups := make([][]int, count), x.groupRows()
	if x.class != nil && x.labelledByGroup() { // so that every fold gets its share of each class
		slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(x.class[a[0]], x.class[b[0]]) })
	}
	for i, rows := range groups {
		folds[i%count] = append(folds[i%count], rows...)
	}
	if groups == nil {
		classes := [][]int{lists.Range(0, x.Len())}
		if x.class != nil {
			classes = partition(x.class)
		}
		for _, rows := range classes {
			for i, row := range rows {
				folds[i*count/len(rows)] = append(folds[i*count/len(rows)], row)
			}
		}
	}
	for _, rows := range folds {
		slices.Sort(rows)
	}
	return slices.DeleteFunc(folds, func(rows []int) bool { return len(rows) == 0 || len(rows) == x.Len() })
}

// tinyClasses warns of each class that cannot be in every fold.
func (x examples) tinyClasses(folds int) (warnings []string) {
	if x.class == nil {
		return nil
	}
	for class, count := range x.counts() {
		if count < folds {
			warnings = append(warnings, fmt.Sprintf("the class %q has too few matrices (%d) for %d folds, so its score means little: add more, or merge or remove it", x.outputs[class], count, folds))
		}
	}
	return warnings
}

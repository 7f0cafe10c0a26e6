package task

// Finding the confounds that nobody has named.

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
)

// Suspects warns of each unused column of few values that predicts the labels well.
func (t Task) Suspects(set *dataset.Set, named Confounds) (warnings []string) {
	const mostLevels, rowsToALevel, chance, leastShare = 40, 4, 0.01, 0.1
	names := lists.Keep(slices.Sorted(maps.Keys(set.Covariates)), func(name string) bool {
		levels := len(lists.Distinct(set.Covariates[name]))
		isNamed := slices.ContainsFunc(named, func(c Confound) bool { return slices.Equal(set.Column(c.Name), set.Covariates[name]) })
		return len(set.Covariates[name]) == set.Len() && levels > 1 && levels <= min(mostLevels, set.Len()/rowsToALevel) && !isNamed
	})
	labels := t.Numbered(set)
	for _, name := range names {
		values := set.Covariates[name]
		rows := independentRows(set.Groups, labels, values)
		if share, p := t.explainedBy(set.Subset(rows), lists.Pick(values, rows)); share >= leastShare && p < chance/float64(len(names)) {
			warnings = append(warnings, fmt.Sprintf("%s: the unused column %q predicts the labels, %.0f%% of whose variance it explains, "+
				"so a model may score by learning it instead. If it is a confound, and not the label in other words, give %s",
				set.Name(), name, 100*share, option.Confounds.Is(name)))
		}
	}
	return warnings
}

// independentRows takes one row of each person, where people have one label and one value. Their scans are not new evidence.
func independentRows(groups []string, labels []int, values []string) []int {
	people := lists.Partition(groups)
	isConstant := func(rows []int) bool { return lists.Alike(labels, rows) && lists.Alike(values, rows) }
	if len(people) < 2 || 2*lists.Count(people, isConstant) <= len(people) {
		return lists.Range(0, len(labels))
	}
	return lists.Column(people, 0)
}

// explainedBy returns the share of the labels' variance that lies between the levels, less what chance gives, and its p-value.
// For classes that is Goodman and Kruskal's τ, with the test of Light and Margolin.
func (t Task) explainedBy(set *dataset.Set, values []string) (share, p float64) {
	scatter := func(rows []int) (sum float64) {
		if t.Regression {
			return float64(len(rows)) * stat.PopVariance(lists.Column(lists.Pick(set.Targets, rows), 0), nil)
		}
		for _, class := range lists.Split(rows, set.Labels) {
			sum += float64(len(class)*(len(rows)-len(class))) / float64(len(rows))
		}
		return sum
	}
	levels, count := lists.Partition(values), float64(len(values))
	share = 1
	for _, rows := range levels {
		share -= scatter(rows) / scatter(lists.Range(0, len(values)))
	}
	between, columns := float64(len(levels)-1), float64(max(1, len(lists.Distinct(set.Labels))-1))
	if !(share > 0) || between == 0 || between >= count-1 {
		return 0, 1
	}
	return 1 - (1-share)*(count-1)/(count-1-between), distuv.ChiSquared{K: between * columns}.Survival((count - 1) * columns * share)
}

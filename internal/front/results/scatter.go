package results

// This file makes the scatter plot of the data.

import (
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/train"
)

// tangentSection plots the matrices on the first two principal axes of the tangent space, coloured by label.
func tangentSection(e *train.Evaluation, x *train.Explanation) page.Section {
	names, kinds := e.Classes, x.Class
	switch {
	case kinds == nil:
		names, kinds = thirds(e.Targets[0].Name, x.Truth)
	case len(names) > mostClassesShown: // more than there are colours
		names, kinds = []string{""}, make([]int, len(kinds))
	}
	axis := func(k int) string { return fmt.Sprintf("axis %d (%.0f%% of the variance)", k+1, 100*x.Shares[k]) }
	chart := page.Chart{XLabel: axis(0), YLabel: axis(1)}
	for _, name := range names {
		chart.Series = append(chart.Series, page.Series{Name: name, Mark: page.Dots})
	}
	for i, point := range x.Points {
		series := &chart.Series[kinds[i]]
		series.X, series.Y = append(series.X, point[0]), append(series.Y, point[1])
	}
	note := fmt.Sprintf("%d matrices on the principal axes of the tangent space at their mean. The axes were found without the "+
		"labels.", len(x.Points))
	if x.Recentred {
		note += " Each group is recentred, as it is for the model."
	}
	return page.Section{Title: "The data in two tangent dimensions", Note: note, Figures: oneFigure("scatter", chart)}
}

// thirds assigns each row to the lowest, middle or highest third of the first target, and names the thirds.
func thirds(name string, targets [][]float64) (names []string, kinds []int) {
	sorted := slices.SortedFunc(slices.Values(targets), slices.Compare)
	for _, row := range targets {
		place, _ := slices.BinarySearchFunc(sorted, row, slices.Compare)
		kinds = append(kinds, 3*place/len(sorted))
	}
	return []string{"low " + name, "middle", "high"}, kinds
}

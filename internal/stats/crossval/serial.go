package crossval

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// NeighboursAreAlike holds when rows resemble the next row of their run more than chance explains, as the windows of one
// recording do. features describes a row by a few numbers.
//
// Each feature is standardised among the rows of one label, level and group, so what sets labels, sites or people apart does not count.
// The mean product of neighbours is then zero for independent rows, and is tested against its standard error.
func (d Design) NeighboursAreAlike(features func(row int) []float64) bool {
	const enoughRows, leastPairs, standardErrors = 5000, 8, 3
	rows := d.distinctRows()
	rows = rows[:min(len(rows), enoughRows)]
	var products []float64
	for _, ofGroup := range lists.Split(rows, d.Groups) {
		for _, cell := range d.byLevel(lists.Split(ofGroup, d.Labels)) {
			z := Standardised(lists.Map(cell, features))
			for i := 1; i < len(cell); i++ {
				if cell[i] == cell[i-1]+1 {
					// Centring leaves independent rows with a correlation of −1/(rows − 1), which is taken back out.
					products = append(products, floats.Dot(z[i], z[i-1])/float64(len(z[i]))+1/float64(len(cell)-1))
				}
			}
		}
	}
	if len(products) < leastPairs {
		return false
	}
	mean, spread := stat.MeanStdDev(products, nil)
	const rounding = 1e-6
	return mean > rounding+standardErrors*spread/math.Sqrt(float64(len(products)))
}

// Standardised gives each column a mean of 0 and a variance of 1, and leaves out those that are constant or not finite.
func Standardised(rows [][]float64) [][]float64 {
	z := make([][]float64, len(rows))
	for k := range rows[0] {
		column := lists.Column(rows, k)
		mean, spread := stat.PopMeanStdDev(column, nil)
		for i := 0; i < len(rows) && spread > 1e-9*math.Abs(mean); i++ {
			z[i] = append(z[i], (column[i]-mean)/spread)
		}
	}
	return z
}

// ClassesAreBlocks holds when most recordings have each of their classes in one block of trials, so that a slow drift would tell
// the classes apart as well as any effect does. inOneOrder adds that the blocks come in the same order in all of those.
// Where the rows' times are not known, a file may only be sorted by label, so they must be Serial too.
func (d Design) ClassesAreBlocks() (are, inOneOrder bool) {
	const fewestRows = 4 // Fewer trials of a class may fall together by chance.
	recordings := lists.Split(d.distinctRows(), d.Groups)
	if d.Extents != nil {
		recordings = lists.Split(d.distinctRows(), lists.Map(d.Extents, func(e Extent) int { return e.Recording }))
	}
	var orders []string
	for _, rows := range recordings {
		labels := lists.Pick(d.Labels, rows)
		order := slices.Compact(slices.Clone(labels))
		if len(order) > 1 && len(order) == len(lists.Distinct(labels)) && len(rows) >= fewestRows*len(order) {
			orders = append(orders, fmt.Sprint(order))
		}
	}
	are = !d.Continuous && (d.Extents != nil || d.Serial) && 2*len(orders) > len(recordings)
	return are, are && len(lists.Distinct(orders)) == 1
}

package crossval

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// IsSeriallyCorrelated reports whether rows resemble the next row of their run more than chance explains, as the windows
// of one recording do. features describes a row by a few numbers.
//
// Each feature is standardised among the rows of one label, level and group, so differences between classes, sites or
// subjects do not count. The mean product of neighbours is then zero for independent rows, and is tested against its
// standard error.
func (d Design) IsSeriallyCorrelated(features func(row int) []float64) bool {
	const (
		enoughRows     = 5000 // More rows add time but hardly any power.
		leastPairs     = 8    // Fewer pairs give no usable standard error.
		standardErrors = 3    // Independent rows pass this about once in a thousand.
	)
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
	const rounding = 1e-6 // This keeps rounding errors from passing the test when the spread is 0.
	return mean > rounding+standardErrors*spread/math.Sqrt(float64(len(products)))
}

// Standardised returns the rows with each column scaled to a mean of 0 and a variance of 1. It leaves out columns that
// are constant or not finite.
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

// ClassesAreBlocks reports whether most recordings have each of their classes in one block of trials. A slow drift
// would then separate the classes as well as any real effect. inOneOrder reports whether the blocks also come in the
// same order in all those recordings.
//
// Where the rows' times are not known, the file may just be sorted by label, so the rows must be Serial too.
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

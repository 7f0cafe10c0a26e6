package page

import (
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// Histogram returns a series of about thirty bars. Scores such as accuracies lie on a regular grid, so the width of a
// bar is a multiple of the smallest gap between values: every bar then covers equally many possible scores.
func Histogram(name string, values []float64) Series {
	const bins, resolution = 30, 1e-6 // Values that are closer than the resolution differ only by rounding.
	distinct := lists.Map(values, func(value float64) float64 { return math.Round(value/resolution) * resolution })
	distinct = slices.Compact(slices.Sorted(slices.Values(distinct)))
	gap := 0.01
	for i := range distinct[1:] {
		if step := distinct[i+1] - distinct[i]; i == 0 || step < gap {
			gap = step
		}
	}
	low, high := distinct[0]-gap/2, distinct[len(distinct)-1]+gap/2
	width := gap * math.Ceil((high-low)/bins/gap)
	bars := Series{Name: name, Mark: Bars, Y: make([]float64, max(2, int(math.Ceil((high-low)/width))))}
	for _, value := range values {
		bars.Y[min(int((value-low)/width), len(bars.Y)-1)]++
	}
	bars.X = lists.Map(lists.Range(0, len(bars.Y)), func(bin int) float64 { return low + (float64(bin)+0.5)*width })
	return bars
}

package recording

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// Triggers that were recorded as a signal is: by a photodiode, an analogue input, or through a filter.

var electrodeName = regexp.MustCompile(`(?i)^(fp|af|f|fc|ft|c|t|cp|tp|p|po|o|i)(z|\d+h?)$`)

func (c Channel) isElectrode() bool { return electrodeName.MatchString(PlainChannel(c.Name)) }

// oddOnesOut says for each channel whether it is no electrode, no axis of motion, and none of a numbered series.
// Only those are worth reading whole to see if they pulse.
func (r *Recording) oddOnesOut() []bool {
	const series = 3
	stems := lists.Map(r.Channels, func(c Channel) string { return strings.TrimRight(strings.ToLower(c.Name), "0123456789") })
	odd := make([]bool, len(stems))
	for _, alike := range lists.Partition(stems) {
		for _, i := range alike {
			c := r.Channels[i]
			isAxis := motionName.MatchString(c.Name) || strings.ContainsAny(c.Name[max(0, len(c.Name)-1):], "xyzXYZ")
			odd[i] = len(alike) < series && !c.isElectrode() && !isAxis && c.hasDefaultType() && len(r.Channels) > series
		}
	}
	return odd
}

// pulses holds for values that rest at one level, with next to no noise, and leave it again and again for one of a few heights.
// Blinks and bursts of muscle rise from a noisy rest, and to any height.
func pulses(values []float64) bool {
	const (
		noise, leastRest = 0.01, 0.25 // A share of the range, and of the samples.
		rise             = 0.2        // The share of the range at which a pulse starts.
		heightSteps      = 20
		mostHeights      = 8
		fewestPulses     = 6
	)
	values = lists.Keep(values, func(value float64) bool { return !math.IsNaN(value - value) })
	if values == nil {
		return false
	}
	low, high := slices.Min(values), slices.Max(values)
	near := func(level float64) int {
		return lists.Count(values, func(value float64) bool { return math.Abs(value-level) <= noise*(high-low) })
	}
	sample := lists.Pick(values, lists.Sample(len(values), 2000, 0))
	rest := slices.MaxFunc([]float64{quantile(sample, 0.125), quantile(sample, 0.5), quantile(sample, 0.875)},
		func(a, b float64) int { return near(a) - near(b) })
	if min(high-rest, rest-low) > rise*(high-low) { // A signal swings to both sides.
		return false
	}
	var heights []float64
	peak := 0.0
	for _, value := range values {
		if height := math.Abs(value-rest) / (high - low); height > rise {
			peak = max(peak, height)
		} else if peak > 0 {
			heights, peak = append(heights, math.Round(heightSteps*peak)), 0
		}
	}
	distinct := len(lists.Distinct(heights))
	return float64(near(rest)) >= leastRest*float64(len(values)) && len(heights) >= max(fewestPulses, 3*distinct) && distinct <= mostHeights
}

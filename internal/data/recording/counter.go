package recording

// This file finds the gaps in a counter of samples or packets.

import (
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// gapsByCounter returns the gaps in the first counter that numbers the samples. isPacketCounter reports whether it is a
// device's packet counter, which wraps around again and again.
func (r *Recording) gapsByCounter(stats []*channelStats) (gaps []Gap, isPacketCounter bool) {
	for i, c := range r.Channels {
		t := stats[i]
		if c.WhyNoSignal != aCounter || !t.keepsValues || t.missing > 0 {
			continue
		}
		if gaps, numbersSamples := counterGaps(t.values); numbersSamples {
			// One that seems to skip in most of its rounds has something else in them, as Emotiv's has the battery's level.
			cycles := t.changes - t.rises
			return gaps, c.Type == CounterType || cycles > 1 && (i == 0 && c.IsUnnamed || 2*len(gaps) < cycles)
		}
	}
	return nil, false
}

// counterGaps learns a counter's cycle from its values, and returns where it skips. It may go up by any step, give two
// samples one number as a Ganglion's does, and leave out a range of numbers in every cycle.
func counterGaps(values []float64) (gaps []Gap, numbersSamples bool) {
	starts := lists.Where(len(values), func(i int) bool { return i == 0 || values[i] != values[i-1] })
	if len(starts) < 3 || slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) }) {
		return nil, false
	}
	later := lists.Range(1, len(starts))
	step := quantile(lists.Map(later, func(k int) float64 { return values[starts[k]] - values[starts[k-1]] }), 0.5)
	repeats := quantile(lists.Map(later, func(k int) float64 { return float64(starts[k] - starts[k-1]) }), 0.5)
	const mostRepeats = 2 // A counter that stays longer on a value counts trials or blocks, which may skip a number.
	if step < 1 || repeats > mostRepeats {
		return nil, false
	}
	places, cycle := positionsInCycle(values, step)
	for _, at := range starts[1:] {
		if skipped := math.Mod(places[values[at]]-places[values[at-1]]-1+cycle, cycle); skipped >= 1 {
			gaps = append(gaps, Gap{at, int(min(skipped*repeats, math.MaxInt32))})
		}
	}
	const mostlyRegular = 4 // A column that skips at a quarter of its steps is counting something else.
	return gaps, mostlyRegular*len(gaps) < len(starts)
}

// positionsInCycle numbers a counter's values in steps from the least, and returns the cycle's length. A wide range
// that no cycle has is not counted.
func positionsInCycle(values []float64, step float64) (places map[float64]float64, cycle float64) {
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	wraps := !slices.IsSorted(values)
	places = map[float64]float64{}
	for i := 1; i < len(distinct); i++ {
		steps := math.Round((distinct[i] - distinct[i-1]) / step)
		if wraps && 2*steps > float64(len(distinct)) {
			steps = 1
		}
		cycle += steps
		places[distinct[i]] = cycle
	}
	return places, cycle + 1
}

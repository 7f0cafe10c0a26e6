package samples

// From time stamps or a counter to the rate and the gaps.

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
)

var clockTime = regexp.MustCompile(`^\d[-\d]*[ T:]\d+:\d`)

// stampOf reads a number, or a date and time as seconds. It is NaN for anything else.
func stampOf(cell string) float64 {
	if value, isNumber := table.Parse(cell, true); isNumber || !clockTime.MatchString(cell) {
		return value
	}
	for _, layout := range []string{time.DateTime, time.TimeOnly, "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, cell); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	return math.NaN()
}

// A gap comes before a row, and lacks that many samples. Where a clock has been set back, that is 0.
type gap struct{ row, lacks int }

// A clock has a time stamp for each sample, in some unit.
type clock []float64

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1))]
}

// steps returns the mean step over that many samples, from each of some thousands of places.
func (c clock) steps(over int) []float64 {
	const enough = 5000
	return lists.Map(lists.Sample(len(c)-over, enough, 0), func(i int) float64 { return (c[i+over] - c[i]) / float64(over) })
}

var errNoClock = errors.New("its time stamps do not rise; sort the rows by time")

// read returns the step from one sample to the next, and the gaps. Stamps may be rounded, and a wireless device's come in bursts.
func (c clock) read() (period float64, gaps []gap, err error) {
	const longBurst = 256
	if len(c) < 2 {
		return 0, nil, errors.New("it has only one sample")
	}
	if period = quantile(c.steps(min(longBurst, 1+len(c)/8)), 0.5); !(period > 0) || math.IsInf(period, 0) {
		return 0, nil, errNoClock
	}
	steps := c.steps(1)
	jitter := quantile(lists.Map(steps, func(step float64) float64 { return math.Abs(step - period) }), 0.9)
	tolerance := max(0.6*period, 2.5*jitter)
	if jitter > 0.45*period {
		tolerance = max(longBurst*period/2, 5*quantile(steps, 0.999))
	}
	var spanned, counted float64
	for row := 1; row < len(c); row++ {
		if step := c[row] - c[row-1]; math.Abs(step-period) > tolerance {
			gaps = append(gaps, gap{row, int(min(max(0, math.Round(step/period)-1), math.MaxInt32))})
		} else {
			spanned, counted = spanned+step, counted+1
		}
	}
	if !(spanned > 0) {
		return 0, nil, errNoClock
	}
	return spanned / counted, gaps, nil
}

// perSecond returns how many of the stamps' unit make a second, if their column or their size says so, and otherwise 0.
func (c clock) perSecond(name, unit string, period float64) float64 {
	if at := strings.LastIndexAny(name, " _."); unit == "" {
		unit = name[at+1:]
	}
	known := map[string]float64{"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e3, "msec": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
	if count := known[strings.ToLower(unit)]; count > 0 {
		return count
	}
	const slowest = 0.1
	for _, count := range []float64{1, 1e3, 1e6, 1e9} {
		if isSince1970 := c[0] > 5e8*count && c[0] < 5e9*count; isSince1970 {
			return count
		}
	}
	if period <= 1.01*slowest {
		return 1
	}
	return 0
}

// usualRate rounds a measured rate to the one that its amplifier is sold with, as no crystal is exact.
func usualRate(measured float64) float64 {
	const drift = 0.004
	for _, base := range []float64{100, 120, 125, 128, 150, 160, 180, 220} {
		if usual := base * math.Exp2(math.Round(math.Log2(measured/base))); math.Abs(usual/measured-1) < drift && usual == math.Trunc(usual) {
			return usual
		}
	}
	scale := math.Pow(10, 3-math.Floor(math.Log10(measured)))
	return math.Round(measured*scale) / scale
}

// agreesWith holds if the stamps show about that rate, in any unit.
func agreesWith(period, rate float64) bool {
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9, rate}, func(count float64) bool { return math.Abs(count/period/rate-1) < 0.02 })
}

// counterGaps takes a counter that goes up by its commonest step, and starts again from its least value.
func (c clock) counterGaps() (gaps []gap) {
	if len(c) < 2 {
		return nil
	}
	step := quantile(c.steps(1), 0.5)
	if !(step >= 1) {
		return nil
	}
	cycle := slices.Max(c) - slices.Min(c) + step
	for row := 1; row < len(c); row++ {
		if lacks := math.Mod(c[row]-c[row-1]-step+cycle, cycle) / step; lacks >= 1 {
			gaps = append(gaps, gap{row, int(min(lacks, math.MaxInt32))})
		}
	}
	return gaps
}

func hertz(rate float64) string { return fmt.Sprintf("%.6g Hz", rate) }

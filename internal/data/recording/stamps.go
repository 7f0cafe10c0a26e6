package recording

// The rate and the gaps of a table that has time stamps or a counter, and no other clock.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// findClock believes the user, then the header, then the stamps. Any two that there are must agree.
func (r *Recording) findClock(traces []*trace, o Options) (err error) {
	stated := r.Channels[0].Rate
	if stated > 0 && o.Rate > 0 && stated != o.Rate {
		return message.BadOption(option.Rate, o.Rate, "the file's header says %.6g Hz; leave it out", stated)
	}
	rate, timed := cmp.Or(o.Rate, stated), r.timeChannel(traces)
	gaps, isPacketCounter := r.gapsByCounter(traces)
	// A device's own counter is surer than the stamps of the computer that received its packets.
	if timed >= 0 && (!isPacketCounter || rate == 0) {
		var stamped []Gap
		if rate, stamped, err = r.readStamps(r.Channels[timed], traces[timed], rate); err != nil {
			return fmt.Errorf("column %q: %w", r.Channels[timed].Name, err)
		}
		gaps = lists.Either(isPacketCounter, gaps, stamped)
	}
	if rate == 0 && o.UsualRate > 0 {
		r.Warn("it does not say its rate, which is taken to be the model's %.6g Hz; %s gives it", o.UsualRate, option.Rate)
	}
	if rate = cmp.Or(rate, o.UsualRate); rate == 0 {
		return message.BadOption(option.Rate, nil, "give the sampling rate in hertz, as neither a header nor time stamps in a known unit do")
	}
	for i := range r.Channels {
		r.Channels[i].Rate = rate
	}
	row, lacking := 0, 0
	for _, gap := range append(gaps, Gap{At: traces[0].samples}) {
		r.Segments = append(r.Segments, Segment{float64(row+lacking) / rate, float64(gap.At-row) / rate})
		row, lacking = gap.At, lacking+gap.Lacks
	}
	return nil
}

func (r *Recording) timeChannel(traces []*trace) int {
	return slices.IndexFunc(lists.Range(0, len(traces)), func(i int) bool {
		return r.Channels[i].Aside == aTime && traces[i].keepsValues && !traces[i].isMostlyEmpty()
	})
}

// readStamps returns the given rate if there is one, and 0 for stamps in a unit that is not known.
func (r *Recording) readStamps(c Channel, t *trace, given float64) (rate float64, _ []Gap, _ error) {
	switch {
	case t.missing > 0:
		return 0, nil, fmt.Errorf("line %d has no time; correct it, or remove the line", t.firstHole)
	case t.samples < 2:
		return 0, nil, errors.New("it has only one sample")
	}
	all := stamps(t.values)
	rough := all.roughPeriod()
	if !(rough > 0) || math.IsInf(rough, 0) {
		return 0, nil, errors.New("its time stamps do not rise; sort the rows by time")
	}
	perSecond := all.perSecond(c, rough)
	gaps := all.gaps(rough)
	period := cmp.Or(all.periodBetween(gaps), rough)
	agrees := func(perSecond float64) bool { return math.Abs(perSecond/period/given-1) < 0.02 }
	switch {
	case given > 0 && perSecond > 0 && !slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9, given}, agrees):
		return 0, nil, fmt.Errorf("the time stamps show %.6g Hz, and not %.6g Hz; correct %s, or remove that column",
			usualRate(perSecond/period), given, option.Rate)
	case given > 0 || perSecond == 0:
		return given, gaps, nil
	}
	r.Note("the rate from the time stamps")
	return usualRate(perSecond / period), gaps, nil
}

// stamps has one for each sample, in some unit.
type stamps []float64

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1))]
}

// steps returns those from one stamp to the next, at up to some thousands of places.
func (s stamps) steps() []float64 {
	const enough = 20_000
	return lists.Map(lists.Sample(len(s)-1, enough, 0), func(i int) float64 { return s[i+1] - s[i] })
}

// roughPeriod is the median over eight parts of the file, so that a few gaps do not move it.
func (s stamps) roughPeriod() float64 {
	const parts = 8
	whole := lists.Keep(slices.Collect(slices.Chunk(s, max(2, len(s)/parts))), func(part stamps) bool { return len(part) > 1 })
	return quantile(lists.Map(whole, func(part stamps) float64 { return part.periodBetween(nil) }), 0.5)
}

// periodBetween fits one slope to all the stretches between the gaps, by least squares.
func (s stamps) periodBetween(gaps []Gap) float64 {
	var products, squares float64
	from := 0
	for _, gap := range append(slices.Clip(gaps), Gap{At: len(s)}) {
		for i, stamp := range s[from:gap.At] {
			place := float64(i) - float64(gap.At-from-1)/2
			products, squares = products+place*(stamp-s[from]), squares+place*place
		}
		from = gap.At
	}
	return products / max(squares, math.SmallestNonzeroFloat64)
}

// gaps reads the long steps either as samples that a precise clock has lost, or as jitter among which a few steps last.
func (s stamps) gaps(rough float64) []Gap {
	// A stretch holds a few bursts, so that some sample in it is prompt. A step must last for several stretches.
	const leastStretch, leastHorizon, burstsToAStretch = 64, 512, 4
	steps := s.steps()
	burst := min(quantile(steps, 0.999)/rough, float64(len(s)))
	stretch := max(1, min(len(s)/8, max(leastStretch, int(burstsToAStretch*burst))))
	horizon := max(stretch, min(len(s)/8, leastHorizon))

	median := quantile(steps, 0.5)
	isUsual := func(step float64) bool { return math.Abs(step-median) <= halfASample*median }
	long := lists.Count(steps, func(step float64) bool { return step > median && !isUsual(step) })
	usual := lists.Keep(steps, isUsual)
	// Jitter makes short steps as well as long ones, and packets make a long step every few hundred samples at most.
	// The stamps of a burst lie many times closer than its samples do.
	const rare, burstCompression = 256, 20
	if short := len(steps) - long - len(usual); burstCompression*median >= rough && 10*short <= long && rare*long < len(steps) {
		return (&Clock{period: stat.Mean(usual, nil), horizon: horizon, setBack: median}).Advance(s)
	}
	var gaps []Gap
	period, setBack := s.promptPeriod(rough, stretch), max(rough, 10*(rough-quantile(steps, 0.01)))
	for range 2 { // The first gaps give a better period.
		gaps = (&Clock{period: period, horizon: horizon, noise: s.noiseAt(period, stretch), setBack: setBack}).Advance(s)
		if between := s.periodBetween(gaps); between > 0 {
			period = between
		}
	}
	return gaps
}

// leastDelays returns the promptest sample of each stretch of that many, and its delay at a period.
func (s stamps) leastDelays(period float64, stretch int) (places []int, delays []float64) {
	for from := 0; from+stretch <= len(s); from += stretch {
		own := lists.Map(lists.Range(from, from+stretch), func(i int) float64 { return s[i] - s[0] - float64(i)*period })
		places, delays = append(places, from+floats.MinIdx(own)), append(delays, floats.Min(own))
	}
	return places, delays
}

// promptPeriod is the slope from one promptest sample to another. Those with no loss between them agree, and any loss makes the slope
// steeper, so it is the middle of the third of the slopes that lie closest together.
func (s stamps) promptPeriod(period float64, stretch int) float64 {
	for range 2 {
		places, _ := s.leastDelays(period, stretch)
		var slopes []float64
		for k := 2; k < len(places); k++ { // Neighbours may lie too close for a slope.
			slopes = append(slopes, (s[places[k]]-s[places[k-2]])/float64(places[k]-places[k-2]))
		}
		if slopes = lists.Keep(slopes, func(slope float64) bool { return slope > 0 }); slopes == nil {
			break
		}
		slices.Sort(slopes)
		third := len(slopes) / 3
		widths := lists.Map(lists.Range(0, len(slopes)-third), func(i int) float64 { return slopes[i+third] - slopes[i] })
		period = slopes[floats.MinIdx(widths)+third/2]
	}
	return period
}

// noiseAt is twice as far as the least delay falls, which only chance can make it do. It passes over the greatest falls, where the
// clock may have been set back.
func (s stamps) noiseAt(period float64, stretch int) float64 {
	_, delays := s.leastDelays(period, stretch)
	falls := []float64{0, 0}
	for k := 1; k < len(delays); k++ {
		falls = append(falls, delays[k-1]-delays[k])
	}
	slices.Sort(falls)
	return 2 * falls[len(falls)-2-len(falls)/100]
}

// perSecond returns how many of the stamps' unit make a second, if their column or their size says so, and otherwise 0.
func (s stamps) perSecond(c Channel, period float64) float64 {
	unit := cmp.Or(c.Unit, c.Name[strings.LastIndexAny(c.Name, " _.")+1:])
	known := map[string]float64{"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e3, "msec": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
	if count := known[strings.ToLower(unit)]; count > 0 {
		return count
	}
	for _, count := range []float64{1, 1e3, 1e6, 1e9} {
		if isSince1970 := s[0] > 5e8*count && s[0] < 5e9*count; isSince1970 {
			return count
		}
	}
	const slowest = 0.1 // A longer step could as well be in milliseconds.
	return lists.Either(period <= 1.01*slowest, 1.0, 0)
}

// soldRate returns the rate that amplifiers are sold with and that a measured one is near, as no crystal is exact, or else 0.
func soldRate(measured float64) float64 {
	const drift = 0.004
	for _, base := range []float64{100, 120, 125, 128, 150, 160, 180, 220} {
		if sold := base * math.Exp2(math.Round(math.Log2(measured/base))); math.Abs(sold/measured-1) < drift && sold == math.Trunc(sold) {
			return sold
		}
	}
	return 0
}

// usualRate is the soldRate, or else the measured one to four digits.
func usualRate(measured float64) float64 {
	scale := math.Pow(10, 3-math.Floor(math.Log10(measured)))
	return cmp.Or(soldRate(measured), math.Round(measured*scale)/scale)
}

package dataset

// Cutting the windows out of each recording.

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// spansOf returns a recording's chosen events, and its length on the Windowing's clock.
func (c *cutting) spansOf(r *Recording) (spans []recording.Span, samples int) {
	w := c.set.Windowing
	seconds := math.Round(r.Seconds()*r.Rate) / lists.Either(w.SourceRate > 0, r.Rate, w.Rate)
	return lists.Either(c.isWhole, []recording.Span{{Duration: seconds}}, r.choice.Events), w.sampleAt(seconds)
}

// countOn returns how many windows a grid has in all the recordings.
func (c *cutting) countOn(grid recording.Grid) (count float64) {
	for _, r := range c.recordings {
		spans, samples := c.spansOf(r)
		for _, span := range spans {
			count += float64(grid.Count(span, samples))
		}
	}
	return count
}

func (c *cutting) cutAll() error {
	const bytesToARow = 200 // beside its matrix
	w := c.set.Windowing
	count := c.countOn(w.grid())
	if count == 0 {
		return message.BadOption(option.Window, pair(w.Window), "it fits in no %s. Give a shorter window. Events that have no duration "+
			"need a column of that name in their table, or else no %s", lists.Either(c.isWhole, "recording", "span"), option.WindowsEvery)
	}
	if err := c.budget.Spend(count * float64(8*c.set.Size*c.set.Size+bytesToARow)); err != nil {
		return err
	}
	slots, kept := lists.Map(c.recordings, c.slotsOf), 0.0
	for _, own := range slots {
		kept += c.tapeFor(own).samples
	}
	keepsTrials := c.form.keepsTrials() && 8*float64(c.form.n)*kept <= trialsShare*c.budget.Limit
	for i, own := range slots {
		if err := c.cutOne(i, own, lists.Either(keepsTrials, c.tapeFor(own), nil)); err != nil {
			return err
		}
	}
	if c.from == nil {
		return fmt.Errorf("%s, so none is left; %s is in seconds", c.lost.Describe(0), option.Window)
	}
	if c.lost != nil {
		c.set.warn("%s: %s", c.set.Name(), c.lost.Describe(len(c.from)))
	}
	c.hintAtSpans(count)
	return nil
}

// hintAtSpans speaks up where the events last so long that most of their samples go unused.
func (c *cutting) hintAtSpans(rows float64) {
	const manyMore = 3
	w, grid := c.set.Windowing, c.set.Windowing.grid()
	grid.Offset, grid.Step = 0, float64(grid.Length)
	if fitting := c.countOn(grid); w.Every == 0 && c.Windowing == nil && fitting >= manyMore*rows {
		c.set.warn("%s: each event gives one trial, %.0f in all, but the events last long enough for %.0f; %s repeats the window along them",
			c.set.Name(), rows, fitting, option.WindowsEvery.Is(w.Window[1]-w.Window[0]))
	}
}

// slotsOf leaves out those that are lost already, and sorts the rest by their starts.
func (c *cutting) slotsOf(r *Recording) []recording.Slot {
	slots, warnings := c.set.Windowing.grid().Slots(c.spansOf(r))
	for _, warning := range warnings {
		c.set.warn("%s: %s", r.name(), warning)
	}
	if c.isWhole && slots == nil {
		c.set.warn("%s is shorter than a window, and gives no trials", r.name())
	}
	slices.SortStableFunc(slots, func(a, b recording.Slot) int { return cmp.Compare(a.Start, b.Start) })
	return lists.Keep(slots, func(slot recording.Slot) bool { return !c.lost.Count(slot.Lost) })
}

func (c *cutting) cutOne(index int, slots []recording.Slot, kept *tape) error {
	r, w := c.recordings[index], c.set.Windowing
	if len(slots) == 0 {
		return nil
	}
	_, length := w.Span()
	cutter, stretch := signal.NewCutter(w.bank(), c.form.n, length, 0), 1.0
	if w.SourceRate > 0 {
		cutter.Resample(r.Rate, w.Rate)
		stretch = r.Rate / w.Rate
	}
	inSource := func(sample int) int { return int(math.Round(float64(sample) * stretch)) }
	for i := range slots {
		cutter.Request(slots[i].Start, &slots[i])
	}
	err := r.EachPiece(func(gap int, samples [][]float64) error {
		if gap >= 0 {
			cutter.Skip(gap)
		}
		return cutter.Push(samples, func(window signal.Window) error {
			if c.lost.Count(recording.Blame(window.Lost, r.choice.Bad, r.Rate/stretch, window.Start, length)) {
				return nil
			}
			x, slot := w.matrixOf(window.Samples, c.form.estimator), window.Tag.(*recording.Slot)
			if c.lost.Count(signal.CheckCovariance(x)) {
				return nil
			}
			if c.set.Matrices = append(c.set.Matrices, x); kept != nil {
				c.set.Trials = append(c.set.Trials, kept.keep(window))
			}
			c.labels, c.set.Times = append(c.labels, slot.Label), append(c.set.Times, slot.Time)
			c.addRow(index, inSource(window.Start), inSource(window.Start+length), slot.Span)
			return nil
		})
	})
	for _, window := range cutter.End() {
		c.lost.Count(window.Lost)
	}
	return err
}

// A tape keeps the samples of windows that come in order. Those that overlap along spans share one stretch of it.
type tape struct {
	// stretches have the first sample and the end of those that are yet to be filled, and samples counts all of theirs.
	stretches [][2]int
	samples   float64
	isShared  bool
	// rows hold the first of them up to the sample filled.
	rows   [][]float64
	filled int
}

func (c *cutting) tapeFor(slots []recording.Slot) *tape {
	t := &tape{isShared: c.set.Windowing.Every > 0}
	_, length := c.set.Windowing.Span()
	for _, slot := range slots {
		if last := len(t.stretches) - 1; last >= 0 && t.isShared && slot.Start < t.stretches[last][1] {
			t.samples += float64(slot.Start + length - t.stretches[last][1])
			t.stretches[last][1] = slot.Start + length
		} else {
			t.stretches, t.samples = append(t.stretches, [2]int{slot.Start, slot.Start + length}), t.samples+float64(length)
		}
	}
	return t
}

// keep returns the window's samples where they will stay.
func (t *tape) keep(window signal.Window) [][]float64 {
	end := window.Start + len(window.Samples[0])
	for t.stretches[0][1] < end {
		t.stretches, t.rows = t.stretches[1:], nil
	}
	first, length := t.stretches[0][0], t.stretches[0][1]-t.stretches[0][0]
	if t.rows == nil {
		t.rows, t.filled = slices.Collect(slices.Chunk(make([]float64, len(window.Samples)*length), length)), first
	}
	from, trial := max(t.filled, window.Start), make([][]float64, len(t.rows))
	for i, row := range t.rows {
		copy(row[from-first:], window.Samples[i][from-window.Start:])
		trial[i] = row[window.Start-first : end-first : end-first]
	}
	if t.filled = end; !t.isShared { // The next window may start here too, and needs its own.
		t.stretches, t.rows = t.stretches[1:], nil
	}
	return trial
}

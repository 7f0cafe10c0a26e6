package dataset

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// A windowStore keeps the samples of one recording's windows, which must come in order. Windows that overlap along a
// span share one stretch of memory.
type windowStore struct {
	// stretches has the first sample and the end of each stretch that is yet to be filled. samples is their total length.
	stretches [][2]int
	samples   float64
	isShared  bool
	// rows has the channels of the current stretch, which are filled up to the sample filled.
	rows   [][]float64
	filled int
}

// storeFor plans the stretches that the slots need. It allocates no samples yet.
func (c *epocher) storeFor(slots []recording.Slot) *windowStore {
	t := &windowStore{isShared: c.set.Windowing.Every > 0}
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

// keep copies a window's samples into the store, and returns the copy.
func (t *windowStore) keep(window signal.Window) [][]float64 {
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

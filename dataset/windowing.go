package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/recording"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// A Windowing says how samples became a set's rows. A model keeps it, and treats new recordings and live samples in just that way.
type Windowing struct {
	Rate     float64  `json:"rate"`
	Unit     string   `json:"unit,omitempty"`     // empty where it is not known
	Channels []string `json:"channels,omitempty"` // nil for trials whose channels have no names
	// These are the Options of the same names.
	Window      [2]float64   `json:"window"`
	Band        [][2]float64 `json:"band,omitempty"`
	Notch       []float64    `json:"notch,omitempty"`
	Events      []string     `json:"events,omitempty"`
	EventColumn string       `json:"event_column,omitempty"`
	// Baseline is the part of the Window, in seconds from the event, whose mean is subtracted from each channel, as MNE's Epochs do.
	// It is zero where nothing is subtracted.
	Baseline [2]float64 `json:"baseline,omitzero"`
}

// Span returns how many samples after its event a window starts, and how many it has.
func (w *Windowing) Span() (offset, length int) {
	return w.sampleAt(w.Window[0]), w.sampleAt(w.Window[1] - w.Window[0])
}

// sampleAt rounds as MNE does.
func (w *Windowing) sampleAt(seconds float64) int { return int(math.RoundToEven(seconds * w.Rate)) }

func (w *Windowing) bank() signal.Bank { return signal.NewBank(w.Band, w.Notch, w.Rate) }

// bands is what Set.Bands is for its rows.
func (w *Windowing) bands() int {
	if len(w.Band) < 2 {
		return 0
	}
	return len(w.Band)
}

// String is like "0.5 to 3.5 s at 160 Hz, filtered to 8–30 Hz".
func (w *Windowing) String() string {
	text := fmt.Sprintf("%g to %g s at %g Hz, ", w.Window[0], w.Window[1], w.Rate)
	if len(w.Band) == 0 {
		text += "with no band-pass"
	} else {
		bands := lists.Map(w.Band, func(band [2]float64) string { return fmt.Sprintf("%g–%g", band[0], band[1]) })
		text += "filtered to " + strings.Join(bands, " and ") + " Hz"
	}
	for _, notch := range w.Notch {
		text += fmt.Sprintf(", with a notch at %g Hz", notch)
	}
	return text
}

// Check reports what cannot be done to that many channels.
func (w *Windowing) Check(channels int) error {
	const mostFilters, mostNumbers = 64, 1 << 27 // in a window
	rows, samples := channels*max(1, len(w.Band)), (w.Window[1]-w.Window[0])*w.Rate
	switch {
	case !(w.Rate > 0 && w.Rate <= recording.MaxRate):
		return problem.Option(option.Rate, w.Rate, "give the samples to a second, up to %g", recording.MaxRate)
	case len(w.Band)+len(w.Notch) > mostFilters:
		return problem.Option(option.Band, nil, "there may be %d bands and notches at most", mostFilters)
	case channels < 1 || rows > MaxSize || w.Channels != nil && len(w.Channels) != channels:
		return problem.Option(option.Channels, nil, "a window would have %d rows, and may have from 1 to %d; pick fewer channels or bands",
			rows, MaxSize)
	case !(samples >= 1.5):
		return problem.Option(option.Window, pair(w.Window), "give its start and its end in seconds, at least two samples apart")
	case samples*float64(rows) > mostNumbers || math.Abs(w.Window[0])*w.Rate*float64(rows) > mostNumbers:
		return problem.Option(option.Window, pair(w.Window), "that is too long at %g Hz; it is in seconds, not in samples or ms", w.Rate)
	}
	if b := w.Baseline; b != [2]float64{} && !(w.sampleAt(b[0]) >= w.sampleAt(w.Window[0]) && w.sampleAt(b[1]) > w.sampleAt(b[0])) {
		return problem.Option(option.Window, pair(w.Window), "it does not hold the baseline, %g to %g s", b[0], b[1])
	}
	return w.checkFilters()
}

func (w *Windowing) checkFilters() error {
	const finest = 1e-6 // share of the rate, below which a filter is lost in rounding
	for i, band := range w.Band {
		isFine := band[1]-band[0] > finest*w.Rate && (band[0] == 0 || band[0] > finest*w.Rate)
		if !(isFine && band[1] <= w.Rate/2) {
			return problem.Option(option.Band, pair(band), "give a low and a high edge from 0 to %g Hz, which is half the rate", w.Rate/2)
		}
		if slices.Contains(w.Band[:i], band) {
			return problem.Option(option.Band, pair(band), "it is given twice")
		}
	}
	for _, notch := range w.Notch {
		if !(notch > signal.NotchReach && notch < w.Rate/2-signal.NotchReach) {
			return problem.Option(option.Notch, notch, "at a rate of %g Hz, give one between %d and %g Hz", w.Rate, signal.NotchReach,
				w.Rate/2-signal.NotchReach)
		}
	}
	return nil
}

func pair(ends [2]float64) string { return fmt.Sprintf("%g,%g", ends[0], ends[1]) }

// hasWindow holds for ends in seconds that give the same samples.
func (w *Windowing) hasWindow(window [2]float64) bool {
	offset, length := w.Span()
	return w.sampleAt(window[0]) == offset && w.sampleAt(window[1]-window[0]) == length
}

// Matches holds if two give the same numbers for the same samples.
func (w *Windowing) Matches(other *Windowing) bool {
	return recording.SameRate(w.Rate, other.Rate) && w.hasWindow(other.Window) &&
		slices.Equal(w.Band, other.Band) && slices.Equal(w.Notch, other.Notch)
}

// With returns a model's Windowing with the options' events, as a new recording may name them otherwise. They may change nothing else.
func (w *Windowing) With(o Options) (*Windowing, error) {
	const remedy = "the model's windows are %s; leave it out, or train again"
	switch {
	case o.Window != [2]float64{} && !w.hasWindow(o.Window):
		return nil, problem.Option(option.Window, pair(o.Window), remedy, w)
	case o.Band != nil && !slices.Equal(o.Band, w.Band):
		return nil, problem.Option(option.Band, nil, remedy, w)
	case o.Notch != nil && !slices.Equal(o.Notch, w.Notch):
		return nil, problem.Option(option.Notch, nil, remedy, w)
	case o.Rate != 0 && !recording.SameRate(o.Rate, w.Rate):
		return nil, problem.Option(option.Rate, o.Rate, "the model was trained at %g Hz; resample the data, or train again", w.Rate)
	}
	changed := *w
	if changed.EventColumn = cmp.Or(o.EventColumn, w.EventColumn); o.Events != nil {
		changed.Events = slices.Clone(o.Events)
	}
	return &changed, nil
}

// Filtered returns a set of trials with each filtered by itself, from its first sample on. With several bands, a row becomes
// a matrix with a block for each. The set's Matrices are not read.
func (s *Set) Filtered(w *Windowing) (*Set, error) {
	if len(s.Trials) != s.Len() {
		return nil, problem.Data(s.Name(), "filters need real trials in one band, which take at most a quarter of %s", option.MaxMemory)
	}
	filtered, bank := *s, w.bank()
	filtered.Windowing, filtered.Matrices, filtered.Trials = w, nil, nil
	for row, trial := range s.Trials {
		if err := checkTrial(trial); err != nil {
			return nil, problem.Row(s, row, "is a trial that %w", err)
		}
		window := bank.Apply(trial)
		filtered.appendWindow(w.matrixOf(window, s.Estimator), window, w.bands() == 0)
	}
	if w.bands() > 0 {
		filtered.Size, filtered.Bands = s.Size*w.bands(), w.bands()
		filtered.nameCopies(s.Channels, w.bands(), 1)
		filtered.Dropped = lists.Where(filtered.Size, func(channel int) bool { return slices.Contains(s.Dropped, channel%s.Size) })
	}
	return &filtered, nil
}

// matrixOf takes a window whose rows are stacked by band, and returns the covariance of each band on one diagonal.
func (w *Windowing) matrixOf(window [][]float64, e Estimator) []float64 {
	channels := len(window) / max(1, w.bands())
	shrinkage := e.forTrial(channels, len(window[0])).shrinkage()
	var blocks [][]float64
	for band := range slices.Chunk(window, channels) {
		blocks = append(blocks, signal.Covariance(band, shrinkage))
	}
	return matrix.BlockDiagonal(blocks)
}

// appendWindow takes a window with its matrix, and may keep a copy of it.
func (s *Set) appendWindow(x []float64, window [][]float64, keepsTrial bool) {
	if s.Matrices = append(s.Matrices, x); keepsTrial {
		s.Trials = append(s.Trials, slices.Collect(slices.Chunk(slices.Concat(window...), len(window[0]))))
	}
}

// filterTrials gives trials that were cut elsewhere the Windowing that the options ask for, if they ask for one.
func (r *reading) filterTrials() (err error) {
	s := r.set
	switch {
	case s.Windowing != nil:
		return nil
	case r.Events != nil || r.EventColumn != "":
		return fmt.Errorf("it is no recording, so it has no use for %s or %s; its rows are cut already", option.Events,
			option.EventColumn)
	case r.Rate == 0 && r.Band == nil && r.Notch == nil && r.Window == [2]float64{}:
		return nil
	case !r.form.keepsTrials():
		return fmt.Errorf("it holds no recording or trials, so it has no use for %s, %s, %s or %s",
			option.Rate, option.Window, option.Band, option.Notch)
	}
	w, err := r.windowingOfTrials()
	if err != nil {
		return err
	}
	if s.note("each trial is %s", w); w.Band == nil && w.Notch == nil {
		s.Windowing = w
		return nil
	}
	if s, err = s.Load(); err != nil {
		return err
	}
	r.set, err = s.Filtered(w)
	return err
}

func (r *reading) windowingOfTrials() (*Windowing, error) {
	if r.Windowing != nil {
		return r.Windowing.With(r.Options)
	}
	if r.Rate == 0 {
		return nil, problem.Option(option.Rate, nil, "give the trials' samples to a second, which a filter or a window needs")
	}
	w := &Windowing{Rate: r.Rate, Channels: r.set.Channels, Window: r.Window, Band: slices.Clone(r.Band), Notch: slices.Clone(r.Notch)}
	if w.Window == [2]float64{} {
		w.Window[1] = float64(r.form.samples) / w.Rate
	}
	if _, length := w.Span(); max(length-r.form.samples, r.form.samples-length) > 1 { // MNE's epochs hold both ends
		return nil, problem.Option(option.Window, pair(w.Window), "it says where the trials lie about their events, but they last %g s",
			float64(r.form.samples)/w.Rate)
	} else if length != r.form.samples {
		w.Window[1] = w.Window[0] + float64(r.form.samples)/w.Rate
	}
	return w, w.Check(r.set.Size)
}

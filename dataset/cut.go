package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/recording"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// From recordings to rows.

// Cut filters recordings, and returns a row for each of Options.Events, with the samples in Options.Window about it. The groups are the
// subjects or, without those, the recordings. Windows that run off an end, cross a gap, touch a bad span or lack a sample are counted
// in a warning.
func Cut(recordings []*Recording, options Options) (*Set, error) {
	return cutBy(recordings, options, (*cutting).settleWindowing, (*cutting).conform, (*cutting).cutAll, (*cutting).identify,
		(*cutting).finish)
}

// Identify returns a set that has a row for each recording and no numbers: only the group, the session and the covariates that
// Cut would give to that recording's rows.
func Identify(recordings []*Recording, options Options) (*Set, error) {
	return cutBy(recordings, options, (*cutting).takeWhole, (*cutting).identify)
}

// A cutting is one call of Cut.
type cutting struct {
	*reading
	recordings []*Recording
	from       []int // each row's recording
	labels     []string
	lost       signal.Losses
}

func cutBy(recordings []*Recording, options Options, steps ...func(*cutting) error) (_ *Set, err error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	if len(recordings) == 0 {
		return nil, errNoRecordings
	}
	source := recordings[0].name()
	if len(recordings) > 1 {
		source += fmt.Sprintf(" and %d more", len(recordings)-1)
	}
	defer func() { err = aboutFile(source, err) }()
	defer guard.Catch(&err)
	c := &cutting{reading: newReading(source, options), recordings: slices.Clone(recordings)}
	for _, step := range slices.Insert(steps, 0, (*cutting).openAll) {
		if err := step(c); err != nil {
			return nil, err
		}
	}
	return c.set, nil
}

// openAll interprets the recordings that a program has filled in.
func (c *cutting) openAll() (err error) {
	for i, r := range c.recordings {
		if c.recordings[i], err = r.opened(c.Options); err != nil {
			return err
		}
	}
	for _, warning := range c.ignoredForRecordings() {
		c.set.warn("%s", warning)
	}
	return checkDropped(c.recordings, c.DropChannels)
}

func (c *cutting) settleWindowing() (err error) {
	w := &Windowing{Window: c.Window, Band: slices.Clone(c.Band), Notch: slices.Clone(c.Notch), Events: slices.Clone(c.Events)}
	if c.Windowing != nil {
		w, err = c.Windowing.With(c.Options)
	} else {
		err = c.adoptFirstRecording(w)
	}
	if c.set.Windowing = w; err == nil && c.Windowing == nil && (w.Events == nil || w.Window == [2]float64{}) {
		return fmt.Errorf("a recording needs its events and the seconds to take at each, as in %s and %s. It has:%s",
			option.ExampleEvents, option.ExampleWindow, describeAll(c.recordings))
	}
	return err
}

// adoptFirstRecording takes its rate and its unit, and those of its channels that the others have too.
func (c *cutting) adoptFirstRecording(w *Windowing) (err error) {
	first := c.recordings[0]
	for _, r := range c.recordings {
		if !recording.SameRate(r.Rate, first.Rate) {
			return problem.Data(r.name(), "its rate is %g Hz, but that of %s is %g Hz; resample one of them", r.Rate, first.name(), first.Rate)
		}
	}
	w.Rate, w.Unit, w.EventColumn = first.Rate, first.Unit, c.EventColumn
	var warnings []string
	w.Channels, warnings, err = sharedChannels(c.recordings)
	c.set.Warnings = append(c.set.Warnings, warnings...)
	return err
}

func (c *cutting) conform() (err error) {
	w := c.set.Windowing
	if c.recordings, err = w.conformAll(c.recordings); err != nil {
		return err
	}
	first := c.recordings[0]
	if err := cmp.Or(w.checkEvents(c.recordings, c.Windowing == nil), w.Check(len(first.Channels))); err != nil {
		return err
	}
	for _, r := range c.recordings {
		c.set.Warnings = append(c.set.Warnings, r.Warnings...)
	}
	c.set.Warnings = lists.Distinct(append(c.set.Warnings, w.lackingEvents(c.recordings)...))
	_, length := w.Span()
	c.form = form{n: len(first.Channels), bands: w.bands(), epsilon: format.Epsilon64, samples: length}
	c.form.estimator = c.Estimator.forTrial(c.form.n, length)
	c.set.Notes = slices.Concat([]string{cmp.Or(first.Format, "a recording")}, first.Notes, []string{"windows of " + w.String()})
	c.Axes = "Nct"
	c.form.describe(c.set, c.Options)
	c.set.nameCopies(first.Channels, c.form.bands, 1)
	return nil
}

func (c *cutting) cutAll() error {
	count := 0.0
	for _, r := range c.recordings {
		count += float64(len(r.Events))
	}
	if err := c.budget.Spend(8 * count * float64(c.set.Size*c.set.Size)); err != nil {
		return err
	}
	keepsTrials := c.form.keepsTrials() && 8*count*float64(c.form.blockLength()) <= trialsShare*c.budget.Limit
	for i := range c.recordings {
		if err := c.cutOne(i, keepsTrials); err != nil {
			return err
		}
	}
	if c.from == nil {
		return fmt.Errorf("%s, so none is left; %s is in seconds", c.lost.Describe(0), option.Window)
	}
	if c.lost != nil {
		c.set.warn("%s: %s", c.set.Name(), c.lost.Describe(len(c.from)))
	}
	return nil
}

func (c *cutting) cutOne(index int, keepsTrials bool) error {
	r, w := c.recordings[index], c.set.Windowing
	if r.Events == nil {
		return nil
	}
	offset, length := w.Span()
	cutter := signal.NewCutter(w.bank(), c.form.n, length, 0)
	for _, event := range r.Events {
		cutter.Request(w.sampleAt(event.Time)+offset, event)
	}
	err := r.EachPiece(func(gap int, samples [][]float64) error {
		if gap >= 0 {
			cutter.Skip(gap)
		}
		return cutter.Push(samples, func(window signal.Window) error {
			if c.lost.Count(recording.Blame(window.Lost, r.choice.Bad, r.Rate, window.Start, length)) {
				return nil
			}
			x := c.set.Windowing.matrixOf(window.Samples, c.form.estimator)
			if c.lost.Count(signal.CheckCovariance(x)) {
				return nil
			}
			event := window.Tag.(Event)
			c.set.appendWindow(x, window.Samples, keepsTrials)
			c.labels, c.set.Times = append(c.labels, event.Name), append(c.set.Times, event.Time)
			c.addRow(index, window.Start, window.Start+length)
			return nil
		})
	})
	for _, window := range cutter.End() {
		c.lost.Count(window.Lost)
	}
	return err
}

// addRow notes which samples of which recording it has.
func (c *cutting) addRow(index, first, end int) {
	r := c.recordings[index]
	c.from = append(c.from, index)
	c.set.Origins = append(c.set.Origins, Origin{Recording: c.pathOf(index), Checksum: r.source.Checksum, First: first, End: end})
}

func (c *cutting) pathOf(index int) string {
	return cmp.Or(c.recordings[index].Source, lists.Either(len(c.recordings) == 1, "the recording", fmt.Sprint("recording ", index)))
}

// takeWhole makes a row of each recording.
func (c *cutting) takeWhole() error {
	for i, r := range c.recordings {
		c.addRow(i, 0, int(math.Round(r.Seconds()*r.Rate)))
	}
	c.set.Index = lists.Range(0, len(c.recordings))
	return nil
}

func (c *cutting) finish() error {
	c.warnOfScales()
	return c.set.Check()
}

// warnOfScales names the recordings that seem to be in another unit than most, as a file that does not say its unit may be.
func (c *cutting) warnOfScales() {
	const otherUnit = 100 // Units are a thousand apart, and people and amplifiers about ten at most.
	recordings := lists.Partition(c.from)
	amplitudes := lists.Map(recordings, func(rows []int) float64 {
		return math.Sqrt(lists.Median(lists.Map(lists.Pick(c.set.Matrices, rows), matrix.Power)))
	})
	usual := lists.Median(amplitudes)
	for i, rows := range recordings {
		if factor := amplitudes[i] / usual; max(factor, 1/factor) > otherUnit {
			c.set.warn("%s: its signals are %.1e times as large as those of %s, so the two may be in different units; convert one, or "+
				"state each file's unit", c.pathOf(c.from[rows[0]]), factor, c.pathOf(c.from[recordings[slices.Index(amplitudes, usual)][0]]))
		}
	}
}

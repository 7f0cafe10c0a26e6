package dataset

// From recordings to rows.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// Cut filters recordings, and returns a row for each of Options.Events, with the samples in Options.Window about it. The groups are the
// subjects or, without those, the recordings. Windows that run off an end, cross a gap or lack a sample are counted in a warning.
func Cut(recordings []*Recording, options Options) (_ *Set, err error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	if len(recordings) == 0 {
		return nil, problem.Data("the data", "there are no recordings")
	}
	source := recordings[0].name()
	if len(recordings) > 1 {
		source += fmt.Sprintf(" and %d more", len(recordings)-1)
	}
	defer func() { err = aboutFile(source, err) }()
	defer guard.Catch(&err)
	c := &cutting{reading: newReading(source, options), recordings: slices.Clone(recordings)}
	for _, step := range []func() error{c.settleWindowing, c.conform, c.cutAll, c.identify} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c.set, nil
}

// A cutting is one call of Cut.
type cutting struct {
	*reading
	recordings []*Recording
	from       []int // each row's recording
	labels     []string
	lost       signal.Losses
}

func (c *cutting) settleWindowing() (err error) {
	w := &Windowing{Window: c.Window, Band: slices.Clone(c.Band), Notch: slices.Clone(c.Notch), Events: slices.Clone(c.Events)}
	if c.Windowing != nil {
		w, err = c.Windowing.With(c.Options)
	} else {
		err = c.adoptFirstRecording(w)
	}
	switch {
	case err != nil:
		return err
	case w.Events == nil || w.Window == [2]float64{}:
		return fmt.Errorf("a recording needs its events and the seconds to take at each, as in %s and %s. It has:%s",
			option.ExampleEvents, option.ExampleWindow, describeAll(c.recordings))
	}
	c.set.Windowing = w
	if c.Windowing != nil && c.Events == nil {
		return w.FindsEventsIn(c.recordings)
	}
	return refuseAbsent(c.recordings, absentEvents(c.recordings, w.Events))
}

// adoptFirstRecording takes its rate and its unit, and those of its channels that the others have too.
func (c *cutting) adoptFirstRecording(w *Windowing) (err error) {
	first := c.recordings[0]
	for _, r := range c.recordings {
		if _, err := r.contents(); err != nil {
			return err
		}
		if !sameRate(r.Rate, first.Rate) {
			return problem.Data(r.name(), "its rate is %g Hz, but that of %s is %g Hz; resample one of them", r.Rate, first.name(), first.Rate)
		}
	}
	w.Rate, w.Unit, w.EventColumn = first.Rate, first.Unit, c.EventColumn
	if w.Channels, c.set.Warnings, err = sharedChannels(c.recordings); err != nil || first.Samples == nil {
		return err
	}
	// Files have dropped theirs already.
	if err := checkDropped(first.name(), c.DropChannels, first.Channels); err != nil {
		return err
	}
	dropped := lists.Pick(first.Channels, indicesAmong(first.Channels, c.DropChannels))
	w.Channels = lists.Keep(w.Channels, func(name string) bool { return !slices.Contains(dropped, name) })
	return nil
}

func (c *cutting) conform() (err error) {
	w := c.set.Windowing
	for i, r := range c.recordings {
		if c.recordings[i], err = w.Conform(r); err != nil {
			return err
		}
		for _, warning := range c.recordings[i].Warnings {
			c.set.warn("%s", warning)
		}
		if c.recordings[i].Events == nil {
			c.set.warn("%s has none of the events, and gives no rows", r.name())
		}
	}
	first := c.recordings[0]
	if err := w.Check(len(first.Channels)); err != nil {
		return err
	}
	_, length := w.Span()
	c.form = form{n: len(first.Channels), bands: w.bands(), epsilon: format.Epsilon64, samples: length}
	c.form.estimator = c.Estimator.forTrial(c.form.n, length)
	c.set.Notes = slices.Concat([]string{cmp.Or(first.Format, "a recording")}, first.Notes, []string{"windows of " + w.String()})
	c.Axes = "Nct"
	c.form.describe(c.set, c.Options)
	c.set.Channels = copiesOf(first.Channels, c.form.bands, 1)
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
	for i, r := range c.recordings {
		if err := c.cutOne(i, r, keepsTrials); err != nil {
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

func (c *cutting) cutOne(index int, r *Recording, keepsTrials bool) error {
	if r.Events == nil {
		return nil
	}
	w := c.set.Windowing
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
			if event := window.Tag.(Event); !c.lost.Count(window.Lost) {
				c.from, c.labels, c.set.Times = append(c.from, index), append(c.labels, event.Name), append(c.set.Times, event.Time)
				c.set.appendWindow(window.Samples, c.form.estimator, keepsTrials)
			}
			return nil
		})
	})
	for _, window := range cutter.End() {
		c.lost.Count(window.Lost)
	}
	return err
}

// FileColumn is the GroupsKey of rows whose groups are only their recordings.
const FileColumn = "file"

// identify puts what is known of each row into a sheet, as if a table held it, so that options and side tables work as for any file.
func (c *cutting) identify() error {
	files := lists.Map(c.recordings, func(r *Recording) string { return filepath.Base(r.name()) })
	if len(lists.Distinct(files)) < len(files) {
		files = lists.Map(lists.Range(0, len(files)), func(i int) string { return cmp.Or(c.recordings[i].Source, fmt.Sprint("recording ", i)) })
	}
	own := &sheet{source: c.set.Source, noun: "column", fields: []*field{fieldOfText("label", c.labels)}}
	add := func(name string, values []string) (added bool) {
		if added = !slices.Contains(values, ""); added {
			own.fields = append(own.fields, fieldOfText(name, lists.Pick(values, c.from)))
		}
		return added
	}
	groups := FileColumn
	if add("participant_id", lists.Map(c.recordings, func(r *Recording) string { return r.Subject })) {
		groups = "participant_id"
	}
	if add("session", lists.Map(c.recordings, func(r *Recording) string { return r.Session })) {
		c.RecenterBy = cmp.Or(c.RecenterBy, "session")
	}
	add("task", lists.Map(c.recordings, func(r *Recording) string { return r.Task }))
	add(FileColumn, files)
	own.contents = "a recording's rows have " + strings.Join(lists.Map(own.fields, func(f *field) string { return f.Key }), ", ")
	if c.sheets[0] = own; !c.NoGroups && c.Groups == "" {
		c.GroupColumn = cmp.Or(c.GroupColumn, groups)
	}
	if err := c.identifyRows(); err != nil {
		return err
	}
	if c.IDColumn == "" {
		idOf := func(row int) string { return fmt.Sprintf("%s@%.3f", files[c.from[row]], c.set.Times[row]) }
		c.set.IDs = lists.Map(lists.Range(0, len(c.from)), idOf)
	}
	return c.set.Check()
}

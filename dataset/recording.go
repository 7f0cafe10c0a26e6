package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// A Recording is signals over time, with events. OpenRecordings describes files, whose samples stay on disk.
// A program may fill one in itself: Rate, Channels and Samples are enough. Cut then treats it as it does a file, so a channel
// of triggers gives events and is no signal.
type Recording struct {
	Source string // the file, for messages
	// Subject, Session and Task are empty where they are not known.
	Subject, Session, Task string
	// Covariates has what else is known of the whole recording, as a row of a table of files does. One that is named label labels it,
	// where no events are chosen.
	Covariates map[string]string
	// EventFile is as in Options.
	EventFile string

	// Start is the time of the first sample, or zero. An EventFile that says its own start is aligned by it.
	Start time.Time

	Rate     float64 // samples to a second
	Unit     string  // such as µV; empty where it is not known
	Channels []string
	// Sensors is nil, or says more about each of the Channels of a recording that has Samples.
	Sensors []Sensor
	Events  []Event // in the order of their times
	// Spans are the events that last. No window may touch one whose name starts with BAD, as in MNE.
	Spans []Span
	// Samples has a slice for each channel, in which NaN is a missing sample. It is nil for a file; see EachPiece.
	Samples [][]float64

	Format   string
	LeftOut  []string // the file's other channels, each with the reason
	Notes    []string // how the file was read
	Warnings []string

	// source is what the file or the Samples hold, once it is interpreted.
	source *recording.Recording
	// participant is the subject's row of BIDS's participants.tsv.
	participant map[string]string
	// listedAt is its place in a table of files, and reference what its channels' names say of theirs.
	listedAt, reference string
	// A recording that Conform has made keeps what it was made from, and what the model's events chose in that.
	original *Recording
	choice   recording.Choice
}

// An Event is something that happened, at a Time in seconds from the first sample. One named "BAD boundary" is a seam between two
// runs, which no window or filter crosses.
type Event struct {
	Name string
	Time float64
}

// A Span is an event that lasts for a Duration in seconds.
type Span struct {
	Name           string
	Time, Duration float64
}

// A Sensor is what is known of one channel.
type Sensor struct {
	Type string // such as EEG, EMG, EOG or STIM, in the words of BIDS or MNE
	Unit string // where it is not the recording's
	Bad  bool
}

func (r *Recording) name() string { return cmp.Or(r.Source, "the recording") }

// isOpen holds for a recording that is interpreted already.
func (r *Recording) isOpen() bool { return r.Samples == nil && r.source != nil }

// spans returns the Spans, and the Events that are not among them.
func (r *Recording) spans() []recording.Span {
	lasting := map[Event]float64{}
	for _, span := range r.Spans {
		start := Event{span.Name, span.Time}
		lasting[start] = max(lasting[start], span.Duration)
	}
	all := lists.Map(r.Events, func(e Event) recording.Span {
		defer delete(lasting, e)
		return recording.Span{Name: e.Name, Time: e.Time, Duration: lasting[e]}
	})
	for _, span := range r.Spans {
		// Whoever has taken an event out of a file's Events does not want it back.
		if _, isNew := lasting[Event{span.Name, span.Time}]; isNew && (!r.isOpen() || recording.Span(span).IsBad()) {
			all = append(all, recording.Span(span))
		}
	}
	return all
}

// opened returns the recording as OpenRecordings would, had it been a file.
func (r *Recording) opened(o Options) (_ *Recording, err error) {
	if r.isOpen() {
		return r, nil
	}
	defer func() { err = aboutFile(r.name(), err) }()
	switch {
	case !(r.Rate > 0 && r.Rate <= recording.MaxRate):
		return nil, fmt.Errorf("its rate is %g; give the sampling rate in hertz", r.Rate)
	case len(r.Channels) != len(r.Samples) || len(lists.Distinct(r.Channels)) < len(r.Channels):
		return nil, fmt.Errorf("it has %d channels of samples, and each needs a name of its own", len(r.Samples))
	case r.Sensors != nil && len(r.Sensors) != len(r.Channels):
		return nil, fmt.Errorf("it has %d sensors for %d channels; give one for each, or none", len(r.Sensors), len(r.Channels))
	}
	if err := checkTrial(r.Samples); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	source := &recording.Recording{
		Format: r.Format, Start: r.Start, Spans: r.spans(), Read: recording.InMemory(r.Samples),
		Segments: []recording.Segment{{Seconds: r.Seconds()}},
	}
	for i, name := range r.Channels {
		var sensor Sensor
		if r.Sensors != nil {
			sensor = r.Sensors[i]
		}
		source.Channels = append(source.Channels,
			recording.Channel{Name: name, Unit: cmp.Or(sensor.Unit, r.Unit), Type: sensor.Type, IsBad: sensor.Bad, Rate: r.Rate})
	}
	opened, interpreting := *r, o.interpreting()
	opened.Samples, opened.Sensors, interpreting.KeepsNames = nil, nil, true
	return &opened, opened.interpret(source, interpreting, o)
}

func (o Options) interpreting() recording.Options {
	interpreting := recording.Options{Rate: o.Rate, EventColumn: o.EventColumn}
	if w := o.Windowing; w != nil {
		interpreting.UsualRate, interpreting.UsualEventColumn = w.InputRate(), w.EventColumn
	}
	return interpreting
}

// interpret applies the rules to what a source has filled in, and takes the channels that the options ask for.
func (r *Recording) interpret(source *recording.Recording, interpreting recording.Options, o Options) error {
	if path := cmp.Or(r.EventFile, o.EventFile); path != "" {
		if err := attachEvents(source, path, interpreting); err != nil {
			return err
		}
		interpreting.EventColumn, interpreting.UsualEventColumn = "", "" // The option has then named a column of that table.
	}
	if err := source.Interpret(interpreting); err != nil {
		return err
	}
	asked, err := o.askedChannels()
	if err != nil {
		return err
	}
	if named, err := source.NameColumns(asked); err != nil {
		return err
	} else if named {
		asked = nil
	}
	if w := o.Windowing; w != nil && w.Channels != nil {
		if asked != nil && len(recording.IndicesAmong(asked, w.Channels)) < len(w.Channels) || len(asked) > len(w.Channels) {
			source.Warn("%s is ignored, as the model takes the channels that it was trained on", option.Channels)
		}
		asked = w.Channels
		if _, err := recording.PositionsForModel(source.Names(), asked); err != nil {
			return err
		}
	}
	s, err := source.Select(asked, o.DropChannels)
	if err != nil {
		return err
	}
	if o.Windowing != nil && len(s.Channels) < len(asked) {
		return message.BadOption(option.DropChannels, nil, "the model needs all of %s; to do without one, train again", lists.Quote(asked))
	}
	if o.Rate != 0 && !recording.SameRate(o.Rate, s.Rate) {
		return message.BadOption(option.Rate, o.Rate, "the file's rate is %g Hz; leave it out, or to change the rate give %s", s.Rate,
			option.Resample)
	}
	r.source, r.Format, r.Notes = source, source.Format, slices.Concat(r.Notes, source.Notes)
	r.Channels, r.Rate, r.Unit, r.LeftOut, r.reference = s.Channels, s.Rate, s.Unit, s.LeftOut, s.Reference
	r.warn(slices.Concat(source.Warnings, s.Warnings))
	r.setSpans(source.Spans, lists.Keep(source.Spans, func(s recording.Span) bool { return s.Duration > 0 }))
	return nil
}

func (r *Recording) setSpans(events, spans []recording.Span) {
	r.Events = lists.Map(events, func(s recording.Span) Event { return Event{s.Name, s.Time} })
	r.Spans = lists.Map(spans, func(s recording.Span) Span { return Span(s) })
}

func (r *Recording) warn(warnings []string) {
	r.Warnings = slices.Concat(r.Warnings, lists.Map(warnings, func(warning string) string { return r.name() + ": " + warning }))
}

// Seconds is the time from the first sample to the end of the last, with any gaps.
func (r *Recording) Seconds() float64 {
	switch {
	case r.isOpen():
		return r.source.Seconds()
	case len(r.Samples) == 0 || !(r.Rate > 0):
		return 0
	}
	return float64(len(r.Samples[0])) / r.Rate
}

// EachPiece calls use with consecutive samples of the Channels, in the Unit, as channels by time. They last only until it returns.
// The samples of a bad span are missing. gap is −1 where a piece follows the last without a break, and otherwise counts the samples
// that lack between them, if that is known.
func (r *Recording) EachPiece(use func(gap int, samples [][]float64) error) (err error) {
	wanted := recording.Selection{Channels: r.Channels, Rate: r.Rate, Unit: recording.Unit(r.Unit)}
	if r, err = r.opened(Options{Windowing: &Windowing{Channels: r.Channels}}); err != nil {
		return err
	}
	var refusal error // use's own, which is no fault of the file's
	defer func() { err = cmp.Or(refusal, aboutFile(r.name(), err)) }()
	defer message.Catch(&err)
	match, err := recording.MatchTo(wanted, r.source.Channels)
	if err != nil {
		return err
	}
	return r.source.EachPiece(match, r.badSpans(), func(gap int, samples [][]float64) error {
		refusal = use(gap, samples)
		return refusal
	})
}

func (r *Recording) badSpans() []recording.Span {
	if r.original != nil {
		return r.choice.Bad
	}
	return lists.Keep(r.spans(), recording.Span.IsBad)
}

// Conform returns the recording as a model with this Windowing takes it: its channels, in their order and unit, and only its events,
// each named by its label and moved to its nearest sample. Its Spans are the bad ones, and those of its events that last.
// Another rate is an error, unless the Windowing resamples.
func (w *Windowing) Conform(r *Recording) (_ *Recording, err error) {
	if r, err = r.opened(Options{Windowing: w}); err != nil {
		return nil, err
	}
	conformed := *r
	conformed.original, conformed.Unit = r, cmp.Or(w.Unit, r.Unit)
	if w.Channels != nil {
		conformed.Channels = w.Channels
	}
	wanted := recording.Selection{Channels: conformed.Channels, Rate: w.Rate, Unit: recording.Unit(conformed.Unit), Reference: w.Reference}
	if w.SourceRate > 0 {
		wanted.Rate = 0
	}
	match, err := recording.MatchTo(wanted, r.source.Channels)
	if err != nil {
		return nil, aboutFile(r.name(), err)
	}
	conformed.Rate = r.source.Channels[match.Rows[0]].Rate
	if conformed.choice, err = w.choose(r, conformed.Rate); err != nil {
		return nil, aboutFile(r.name(), err)
	}
	conformed.warn(slices.Concat(match.Doubts, signal.TooSlow(conformed.Rate, min(w.Rate, w.SourceRate)), conformed.choice.Warnings))
	chosen := conformed.choice.Events
	conformed.setSpans(chosen, slices.Concat(conformed.choice.Bad, lists.Keep(chosen, func(s recording.Span) bool { return s.Duration > 0 })))
	return &conformed, nil
}

// choose gives the events their times on the Windowing's clock.
func (w *Windowing) choose(r *Recording, rate float64) (c recording.Choice, err error) {
	if err := w.checkResampling(rate); err != nil {
		return c, err
	}
	runs := lists.Either(w.Every > 0, r.source.Runs, nil)
	labels := recording.Labels(lists.Map(runs, func(s recording.Span) string { return s.Name }), w.Events)
	runs = lists.Pick(runs, lists.Where(len(runs), func(i int) bool { return labels[i] != "" }))
	if c, err = recording.Choose(slices.Concat(r.spans(), runs), w.Events, rate); len(runs) > 0 && r.source.HasBlankCodes {
		c.Warnings = append(c.Warnings, "some samples have no code, and count as 0; give those a code of their own if they are no class")
	}
	clock := lists.Either(w.SourceRate > 0, rate, w.Rate)
	for i, event := range c.Events {
		first := math.RoundToEven(event.Time * rate)
		c.Events[i].Time, c.Events[i].Duration = first/clock, math.Round(event.Duration*rate)/clock
	}
	return c, err
}

func (w *Windowing) conformAll(recordings []*Recording) (conformed []*Recording, err error) {
	if len(recordings) == 0 {
		return nil, errNoRecordings
	}
	conformed = make([]*Recording, len(recordings))
	for i := 0; i < len(recordings) && err == nil; i++ {
		conformed[i], err = w.Conform(recordings[i])
	}
	return conformed, err
}

var errNoRecordings = message.BadData("the data", "there are no recordings")

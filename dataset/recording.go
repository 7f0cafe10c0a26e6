package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// A Recording is signals over time, with events. OpenRecordings describes files, whose samples stay on disk.
// A program may fill one in itself: Rate, Channels and Samples are enough.
type Recording struct {
	Source string // the file, for messages
	// Subject, Session and Task are empty where they are not known.
	Subject, Session, Task string

	Rate     float64 // samples to a second
	Unit     string  // such as µV; empty where it is not known
	Channels []string
	Events   []Event // in the order of their times
	// Samples has a slice for each channel, in which NaN is a missing sample. It is nil for a file; see EachPiece.
	Samples [][]float64

	Format   string
	LeftOut  []string // the file's other channels, each with the reason
	Notes    []string // how the file was read
	Warnings []string

	file *format.Recording // with the channels' names and units as they are spelt here
}

// An Event is something that happened, at a Time in seconds from the first sample.
type Event struct {
	Name string
	Time float64
}

func (r *Recording) name() string { return cmp.Or(r.Source, "the recording") }

func (r *Recording) warn(format string, args ...any) {
	r.Warnings = append(slices.Clip(r.Warnings), r.name()+": "+fmt.Sprintf(format, args...))
}

// contents are the file's, or else made of the Samples.
func (r *Recording) contents() (*format.Recording, error) {
	switch {
	case r.Samples == nil && r.file != nil:
		return r.file, nil
	case !(r.Rate > 0 && r.Rate <= format.MaxRate):
		return nil, problem.Data(r.name(), "its rate is %g; give the samples to a second", r.Rate)
	case len(r.Channels) != len(r.Samples) || len(lists.Distinct(r.Channels)) < len(r.Channels):
		return nil, problem.Data(r.name(), "it has %d channels of samples, and each needs a name of its own", len(r.Samples))
	}
	if err := checkTrial(r.Samples); err != nil {
		return nil, problem.Data(r.name(), "it %w", err)
	}
	samples := r.Samples
	return &format.Recording{
		Channels: lists.Map(r.Channels, func(name string) format.Channel { return format.Channel{Name: name, Unit: r.Unit, Rate: r.Rate} }),
		Segments: []format.Segment{{Seconds: float64(len(samples[0])) / r.Rate}},
		Read: func(channels []int, use func([][]float64) error) (err error) {
			length := format.PieceLength(len(channels))
			for from := 0; from < len(samples[0]) && err == nil; from += length {
				err = use(lists.Map(channels, func(c int) []float64 { return slices.Clone(samples[c][from:min(from+length, len(samples[c]))]) }))
			}
			return err
		},
	}, nil
}

// Seconds is the time from the first sample to the end of the last, with any gaps.
func (r *Recording) Seconds() float64 {
	file, err := r.contents()
	if err != nil {
		return 0
	}
	last := file.Segments[len(file.Segments)-1]
	return last.Start + last.Seconds
}

// EachPiece calls use with consecutive samples of the Channels, in the Unit, as channels by time. They last only until it returns.
// gap is −1 where a piece follows the last without a break, and otherwise counts the samples that lack between them, if that is known.
func (r *Recording) EachPiece(use func(gap int, samples [][]float64) error) (err error) {
	file, err := r.contents()
	if err != nil {
		return err
	}
	channels, factors, err := r.channelsIn(file)
	if err != nil {
		return problem.Data(r.name(), "%w", err)
	}
	walk := segmentWalk{segments: file.Segments, rate: file.Channels[channels[0]].Rate}
	var refusal error // use's own, which is no fault of the file's
	defer func() { err = cmp.Or(refusal, aboutFile(r.name(), err)) }()
	defer guard.Catch(&err)
	return file.Read(channels, func(piece [][]float64) error {
		for i, factor := range factors {
			if factor != 1 {
				floats.Scale(factor, piece[i])
			}
		}
		for from := 0; from < len(piece[0]) && refusal == nil; {
			gap, count := walk.take(len(piece[0]) - from)
			refusal = use(gap, lists.Map(piece, func(channel []float64) []float64 { return channel[from : from+count] }))
			from += count
		}
		return refusal
	})
}

// channelsIn finds the Channels, and what takes each to the Unit.
func (r *Recording) channelsIn(file *format.Recording) (channels []int, factors []float64, err error) {
	if len(r.Channels) == 0 {
		return nil, nil, fmt.Errorf("no channel is left of %s", lists.Quote(namesIn(file)))
	}
	if channels, err = format.Positions(namesIn(file), r.Channels); err != nil {
		return nil, nil, err
	}
	picked := lists.Pick(file.Channels, channels)
	for _, c := range picked {
		factor, possible := format.Conversion(c.Unit, r.Unit)
		if !possible && format.IsPotential(c.Unit) {
			return nil, nil, fmt.Errorf("the channel %q is in %s, and not in %s", c.Name, c.Unit, r.Unit)
		}
		factors = append(factors, factor)
	}
	return channels, factors, checkOneRate(picked)
}

func namesIn(file *format.Recording) []string {
	return lists.Map(file.Channels, func(c format.Channel) string { return c.Name })
}

// A segmentWalk follows the samples through the segments.
type segmentWalk struct {
	segments []format.Segment // those that are yet to start
	rate     float64
	// now is the next sample's place in time, and end that of the current segment's end.
	now, end int
}

// take returns how many of the next samples lie in one segment, and the gap before them.
func (w *segmentWalk) take(most int) (gap, count int) {
	gap = -1
	for w.now == w.end && len(w.segments) > 0 {
		start := max(w.now, int(math.RoundToEven(w.segments[0].Start*w.rate)))
		if start > 0 {
			gap = max(gap, 0) + start - w.now
		}
		w.now, w.end = start, start+int(math.Round(w.segments[0].Seconds*w.rate))
		w.segments = w.segments[1:]
	}
	if count = most; len(w.segments) > 0 {
		count = min(most, w.end-w.now)
	}
	w.now += count
	return gap, count
}

// Conform returns the recording as a model with this Windowing takes it: its channels, in their order and unit, and only its events,
// each named by its label and moved to its nearest sample. Another rate is an error.
func (w *Windowing) Conform(r *Recording) (*Recording, error) {
	file, err := r.contents()
	if err != nil {
		return nil, err
	}
	conformed := *r
	conformed.file, conformed.Samples, conformed.Unit = file, nil, cmp.Or(w.Unit, r.Unit)
	if w.Channels != nil {
		conformed.Channels = w.Channels
	}
	channels, _, err := conformed.channelsIn(file)
	if err != nil {
		return nil, problem.Data(r.name(), "%w", err)
	}
	if conformed.Rate = file.Channels[channels[0]].Rate; !sameRate(conformed.Rate, w.Rate) {
		return nil, problem.Data(r.name(), "its rate is %g Hz, but the model's is %g Hz; resample it, or train again", conformed.Rate, w.Rate)
	}
	for _, c := range lists.Pick(file.Channels, channels) {
		if c.Aside == markedBad {
			conformed.warn("the model needs %q, which is marked bad", c.Name)
		}
	}
	var alike []string
	if conformed.Events, alike, err = labelled(r.Events, w.Events); alike != nil {
		conformed.warn("the events %s are left out, though they are spelt nearly as chosen ones; add any that is meant to %s",
			lists.Quote(alike), option.Events)
	}
	for i, event := range conformed.Events {
		conformed.Events[i].Time = math.RoundToEven(event.Time*conformed.Rate) / w.Rate
	}
	return &conformed, aboutFile(r.name(), err)
}

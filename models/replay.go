package models

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/recording"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// Sending recordings through a stream.

// Replay gives the answers that a Stream would, had it been sent a recording: at the Windowing's events, each with its label as
// the Event, or with options.Every all along. Windows that are lost are counted in the warnings, and left out.
// events may be nil, or else take the place of the model's, as Options.Events.
func (m *Model) Replay(ctx context.Context, recording *dataset.Recording, events []string, options StreamOptions, use func(Answer) error,
) (warnings []string, err error) {
	if m.spec.Windowing == nil {
		return nil, errNoRate
	}
	r := replay{Model: m, reading: dataset.Options{Events: events, Windowing: m.spec.Windowing}, options: options}
	return r.all(ctx, []*dataset.Recording{recording}, func(_ string, a Answer) error { return use(a) })
}

// ReplayAll is Replay for files, which it reads as OpenAll does. Each answer comes with its file.
func (m *Model) ReplayAll(ctx context.Context, paths []string, reading dataset.Options, options StreamOptions,
	use func(file string, a Answer) error,
) (warnings []string, err error) {
	if reading.Windowing = m.spec.Windowing; reading.Windowing == nil {
		return nil, errNoRate
	}
	recordings, err := dataset.OpenRecordings(paths, reading)
	if err != nil {
		return nil, err
	}
	w, err := reading.Windowing.With(reading)
	if err == nil && options.Every == 0 {
		err = w.FindsEventsIn(recordings)
	}
	if err != nil {
		return nil, err
	}
	return replay{m, reading, options}.all(ctx, recordings, use)
}

type replay struct {
	*Model
	reading dataset.Options
	options StreamOptions
}

func (r replay) all(ctx context.Context, recordings []*dataset.Recording, use func(file string, a Answer) error) ([]string, error) {
	w, err := r.spec.Windowing.With(r.reading)
	if err != nil {
		return nil, err
	}
	whose, err := dataset.Identify(recordings, r.reading)
	if err != nil {
		return nil, err
	}
	r.spec.takeTrainingsColumns(whose, r.reading)
	warnings := whose.Warnings
	for i, source := range recordings {
		conformed, err := w.Conform(source)
		if err != nil {
			return nil, err
		}
		own := whose.Subset([]int{i})
		own.Source, own.Index = own.Origins[0].Recording, nil
		said, err := r.one(ctx, conformed, own, func(a Answer) error { return use(source.Source, a) })
		if err != nil {
			return nil, err
		}
		warnings = slices.Concat(warnings, conformed.Warnings, said)
	}
	return lists.Distinct(warnings), nil
}

// one gives a recording a stream of its own.
func (r replay) one(ctx context.Context, source *dataset.Recording, whose *dataset.Set,
	use func(Answer) error) (warnings []string, err error) {
	s, err := r.Stream(r.options)
	if err != nil {
		return nil, err
	}
	s.live.whose, s.live.bad = *whose, lists.Map(source.Spans, func(span dataset.Span) recording.Span { return recording.Span(span) })
	for i := 0; i < len(source.Events) && r.options.Every == 0; i++ {
		if err := s.Mark(source.Events[i].Name, int(math.Round(source.Events[i].Time*r.spec.Windowing.Rate))); err != nil {
			return nil, err
		}
	}
	var lost signal.Losses
	kept := 0
	err = source.EachPiece(func(gap int, samples [][]float64) error {
		if gap >= 0 {
			s.Skip(gap)
		}
		return cmp.Or(ctx.Err(), s.push(ctx, samples, func(a Answer) error {
			if lost.Count(errors.Unwrap(a.Lost)) {
				return nil
			}
			const mostWarnings = 10 // Those of scale each have their own figure.
			if kept++; len(warnings) < mostWarnings {
				warnings = lists.Distinct(append(warnings, a.Warnings...))
			}
			return use(a)
		}))
	})
	for _, a := range s.End() {
		lost.Count(errors.Unwrap(a.Lost))
	}
	if lost != nil {
		warnings = append(warnings, whose.Source+": "+lost.Describe(kept))
	} else if kept == 0 {
		warnings = append(warnings, whose.Source+" has none of the events, or is shorter than a window")
	}
	return warnings, err
}

package models

// This file sends recordings through a stream, as if they were live.

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// ReplayEach calls use with the answers that a Stream would give if it were sent a recording. There is one at each of the
// model's events, with its label as the Event. With options.Every, or for a model that was trained on spans, there is
// one at every step instead. Windows that are lost are left out, and counted in the warnings.
//
// Groups and confounds are found as dataset.Cut finds them. Each recording gets its own stream, and each answer its recording's index.
func (m *Model) ReplayEach(ctx context.Context, recordings []*dataset.Recording, reading dataset.Options, options StreamOptions,
	use func(recording int, a Answer) error,
) (warnings []string, err error) {
	if reading.Windowing = m.spec.Windowing; reading.Windowing != nil && m.spec.Step(options.Every) == 0 {
		if err := checkHasEvents(recordings, reading); err != nil {
			return nil, err
		}
	}
	return replay{m, reading, options}.all(ctx, recordings, use)
}

// checkHasEvents refuses recordings in none of which an event of reading.Windowing occurs.
func checkHasEvents(recordings []*dataset.Recording, reading dataset.Options) error {
	w, err := reading.Windowing.With(reading)
	if err != nil {
		return err
	}
	events := 0
	for _, r := range recordings {
		conformed, err := w.Conform(r)
		if err != nil {
			return err
		}
		events += len(conformed.Events)
	}
	if w.Events != nil && events > 0 {
		return nil
	}
	// Cut refuses such recordings before it reads a sample, with a list of the events that they do have.
	reading.Every = 0
	_, err = dataset.Cut(recordings, reading)
	if refusal, isOption := errors.AsType[*dataset.OptionError](err); isOption {
		return refusal
	}
	return err
}

// ReplayAll is ReplayEach for files, which it opens as OpenAll does. Each answer comes with its file.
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
	return m.ReplayEach(ctx, recordings, reading, options, func(i int, a Answer) error { return use(recordings[i].Source, a) })
}

// A replay is a model with the options for reading recordings and for streaming them.
type replay struct {
	*Model
	reading dataset.Options
	options StreamOptions
}

// all replays each recording in turn, and returns the distinct warnings.
func (r replay) all(ctx context.Context, recordings []*dataset.Recording, use func(recording int, a Answer) error) ([]string, error) {
	if r.reading.Windowing, r.options.Every = r.spec.Windowing, r.spec.Step(r.options.Every); r.spec.Windowing == nil {
		return nil, errNoRate
	}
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
		more, err := r.one(ctx, conformed, own, func(a Answer) error { return use(i, a) })
		if err != nil {
			return nil, err
		}
		warnings = slices.Concat(warnings, conformed.Warnings, more)
	}
	return lists.Distinct(warnings), nil
}

// one replays one conformed recording through a new stream. whose is a set of one row, with the recording's group,
// session and covariates.
func (r replay) one(ctx context.Context, source *dataset.Recording, whose *dataset.Set,
	use func(Answer) error) (warnings []string, err error) {
	s, err := r.Stream(r.options)
	if err != nil {
		return nil, err
	}
	s.live.whose = *whose
	s.live.bad = lists.Keep(source.Spans, dataset.Span.IsBad)
	s.live.comeAt(source.Rate)
	rate := cmp.Or(s.live.sourceRate, r.spec.Windowing.Rate)
	for i := 0; i < len(source.Events) && r.options.Every == 0; i++ {
		if err := s.Mark(source.Events[i].Name, int(math.Round(source.Events[i].Time*rate))); err != nil {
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
			const mostWarnings = 10 // Warnings about scale differ in their numbers, so they could go on without end.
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

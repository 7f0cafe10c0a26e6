package models

// The samples of a stream, live or from a recording.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

var errNoRate = option.Text("the model was not trained on recordings, so it takes windows and no samples; train it on recordings, "+
	"or on trials with %s", option.Rate)

// live turns samples into rows, just as dataset.Cut does.
type live struct {
	*signal.Cutter
	spec                     Spec
	channels, offset, length int
	embeds                   bool
	sliding                  []*signal.Sliding // for each band, where windows overlap enough
	// The rows' source, group and session.
	source           string
	groups, sessions []string
	covariates       map[string][]string
}

// A mark is an event, and its sample.
type mark struct {
	event any
	at    int
}

func newLive(m *Model, every float64) *live {
	const lateness, mostNumbers = 10, 1 << 24 // the seconds by which an event may follow its window, if memory allows
	w, bands := m.spec.Windowing, max(1, len(m.spec.Windowing.Band))
	l := &live{spec: m.spec, channels: m.spec.Conditioning.Size / bands, embeds: m.pipelines.Embedder() != nil, source: singleSource}
	l.offset, l.length = w.Span()
	late := min(int(lateness*w.Rate), mostNumbers/m.spec.Conditioning.Size)
	l.Cutter = signal.NewCutter(signal.NewBank(w.Band, w.Notch, w.Rate), l.channels, l.length, late)
	l.Every(every * w.Rate)
	for range bands {
		if sliding := signal.NewSliding(l.channels, l.length, every*w.Rate); sliding != nil {
			l.sliding = append(l.sliding, sliding)
		}
	}
	return l
}

func (l *live) row(window signal.Window) *dataset.Set {
	set := &dataset.Set{
		Source: l.source, Size: len(window.Samples), Groups: l.groups, Sessions: l.sessions, Covariates: l.covariates,
		Windowing: l.spec.Windowing, Estimator: l.spec.Estimator, Epsilon: 4 * format.Epsilon64,
	}
	shrinkage := signal.ShrinkageOf(string(l.spec.Estimator))
	var blocks [][]float64
	for band := range slices.Chunk(window.Samples, l.channels) {
		if l.sliding != nil && window.Tag == nil {
			blocks = append(blocks, l.sliding[len(blocks)].Covariance(window.Start, band, shrinkage))
		} else {
			blocks = append(blocks, signal.Covariance(band, shrinkage))
		}
	}
	if set.Matrices = [][]float64{matrix.BlockDiagonal(blocks)}; l.embeds {
		set.Trials = [][][]float64{window.Samples}
	}
	return set
}

// Push takes any number of new samples, as channels by time, and returns the answers for the windows that they complete.
// The channels, their unit and their rate are those of the Spec's Windowing. NaN is a missing sample.
func (s *Stream) Push(samples [][]float64) (answers []Answer, err error) {
	err = s.push(context.Background(), samples, func(a Answer) error {
		answers = append(answers, a)
		return nil
	})
	return answers, err
}

func (s *Stream) push(ctx context.Context, samples [][]float64, use func(Answer) error) (err error) {
	defer guard.Catch(&err)
	switch {
	case s.live == nil:
		return errNoRate
	case len(samples) != 0 && len(samples) != s.live.channels:
		return problem.Data(s.live.source, "it has %d rows of samples, but the model takes %d channels, by time", len(samples), s.live.channels)
	case slices.ContainsFunc(samples, func(channel []float64) bool { return len(channel) != len(samples[0]) }):
		return problem.Data(s.live.source, "its channels have different numbers of samples")
	}
	return s.live.Push(samples, func(window signal.Window) error {
		a, err := s.answerWindow(window)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		return use(a)
	})
}

func (s *Stream) answerWindow(window signal.Window) (a Answer, err error) {
	rate := s.model.spec.Windowing.Rate
	end := float64(window.Start+s.live.length) / rate
	lost := window.Lost
	if lost == nil {
		a, err = s.answer(s.live.row(window), s.options.Group, end)
	}
	if _, isBad := errors.AsType[Fault](err); isBad {
		lost, err = signal.ErrNoCovariance, nil
	}
	if lost != nil {
		a = Answer{Time: end, Outlier: math.NaN(), Lost: fmt.Errorf("the window %w", lost)}
	}
	if m, isEvent := window.Tag.(mark); isEvent {
		a.Event, a.Time = m.event, float64(m.at)/rate
	}
	return a, err
}

// Mark asks for the answer to an event, which Push gives as soon as the model's window about it is whole. The event is offset
// samples after the next one to be pushed; a negative offset reaches back, by up to ten seconds.
func (s *Stream) Mark(event any, offset int) error {
	switch {
	case s.live == nil:
		return errNoRate
	case math.Abs(float64(offset)) > format.MaxSeconds*s.model.spec.Windowing.Rate || s.live.Pending() > format.MaxEvents:
		return problem.Data(s.live.source, "the event is too far from the samples, or too many wait for theirs")
	}
	at := s.live.Now() + offset
	s.live.Request(at+s.live.offset, mark{event, at})
	return nil
}

// SetConfounds gives the values, by name, that all later samples have. A model that removes confounds needs them.
func (s *Stream) SetConfounds(values map[string]string) {
	if s.live == nil {
		return
	}
	s.live.covariates = map[string][]string{}
	for name, value := range values {
		s.live.covariates[name] = []string{value}
	}
}

// Skip says that samples were lost: that many, or 0 if nobody knows. No window holds both sides, and the filters start anew.
// For a few, pushing NaN in their place disturbs the filters less.
func (s *Stream) Skip(samples int) {
	if s.live != nil {
		s.live.Skip(max(samples, 0))
	}
}

// Replay gives the answers that a Stream would, had it been sent a recording: at the Windowing's events, each with its label as
// the Event, or with options.Every all along. Windows that are lost are counted in the warnings, and left out.
// events may be nil, or else take the place of the model's, as Options.Events.
func (m *Model) Replay(ctx context.Context, recording *dataset.Recording, events []string, options StreamOptions, use func(Answer) error,
) (warnings []string, err error) {
	if m.spec.Windowing == nil {
		return nil, errNoRate
	}
	s, err := m.Stream(options)
	if err != nil {
		return nil, err
	}
	if recording, err = s.readyFor(recording, events); err != nil {
		return nil, err
	}
	var lost signal.Losses
	kept, warnings := 0, slices.Clone(recording.Warnings)
	err = recording.EachPiece(func(gap int, samples [][]float64) error {
		if gap >= 0 {
			s.Skip(gap)
		}
		return cmp.Or(ctx.Err(), s.push(ctx, samples, func(a Answer) error {
			if lost.Count(errors.Unwrap(a.Lost)) {
				return nil
			}
			const mostWarnings = 10 // as those of scale each have their own figure
			if kept++; len(warnings) < mostWarnings {
				warnings = lists.Distinct(append(warnings, a.Warnings...))
			}
			return use(a)
		}))
	})
	for _, window := range s.live.End() {
		lost.Count(window.Lost)
	}
	if lost != nil {
		warnings = append(warnings, s.live.source+": "+lost.Describe(kept))
	} else if kept == 0 {
		warnings = append(warnings, s.live.source+" has none of the events, or is shorter than a window")
	}
	return warnings, err
}

// readyFor names the rows as dataset.Cut would, and marks the events.
func (s *Stream) readyFor(recording *dataset.Recording, events []string) (_ *dataset.Recording, err error) {
	w := *s.model.spec.Windowing
	if events != nil {
		w.Events = events
	}
	if recording, err = w.Conform(recording); err != nil {
		return nil, err
	}
	s.live.source = cmp.Or(recording.Source, "the recording")
	s.live.groups = []string{cmp.Or(recording.Subject, filepath.Base(recording.Source))}
	if recording.Session != "" {
		s.live.sessions = []string{recording.Session}
	}
	for i := 0; i < len(recording.Events) && s.options.Every == 0 && err == nil; i++ {
		err = s.Mark(recording.Events[i].Name, int(math.Round(recording.Events[i].Time*w.Rate)))
	}
	return recording, err
}

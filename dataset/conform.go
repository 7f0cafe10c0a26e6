package dataset

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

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
	conformed.setSpans(conformed.choice.Events, conformed.choice.Bad)
	return &conformed, nil
}

// choose gives the events their times on the Windowing's clock.
func (w *Windowing) choose(r *Recording, rate float64) (c recording.Choice, err error) {
	if err := w.checkResampling(rate); err != nil {
		return c, err
	}
	runs := lists.Either(w.Every > 0, r.source.Runs, nil)
	labels := recording.Labels(lists.Map(runs, func(s Span) string { return s.Name }), w.Events)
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

package dataset

// This file decides which channels of a recording are signals and which hold events, in the same way for files and for
// samples in memory.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// opened returns a recording that a program has filled in as OpenRecordings would have returned it from a file. One
// that is open already is returned as it is.
func (r *Recording) opened(o Options) (_ *Recording, err error) {
	if r.isOpen() {
		return r, nil
	}
	defer func() { err = aboutFile(r.name(), err) }()
	switch {
	case !isRate(r.Rate):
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
	opened, rules := *r, o.rules()
	opened.Samples, opened.Sensors, rules.KeepsNames = nil, nil, true
	return &opened, opened.interpret(source, rules, o)
}

// rules returns the options that package recording needs to interpret a source.
func (o Options) rules() recording.Options {
	rules := recording.Options{Rate: o.Rate, EventColumn: o.EventColumn}
	if w := o.Windowing; w != nil {
		rules.UsualRate, rules.UsualEventColumn = w.InputRate(), w.EventColumn
	}
	return rules
}

// interpret finds the signals and events of a decoded source, picks the channels that the options or the model ask for,
// and describes the result in r.
func (r *Recording) interpret(source *recording.Recording, rules recording.Options, o Options) error {
	if path := cmp.Or(r.EventFile, o.EventFile); path != "" {
		if err := attachEvents(source, path, rules); err != nil {
			return err
		}
		rules.EventColumn, rules.UsualEventColumn = "", "" // The option has then named a column of that table.
	}
	if err := source.Interpret(rules); err != nil {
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
		return message.BadOption(option.DropChannels, nil, "the model needs all of %s; to do without one, train again",
			lists.Quote(asked))
	}
	if o.Rate != 0 && !recording.SameRate(o.Rate, s.Rate) {
		return message.BadOption(option.Rate, o.Rate, "the file's rate is %g Hz; leave it out, or to change the rate give %s", s.Rate,
			option.Resample)
	}
	r.source, r.Format, r.Notes = source, source.Format, slices.Concat(r.Notes, source.Notes)
	r.Channels, r.Rate, r.Unit, r.LeftOut, r.reference = s.Channels, s.Rate, s.Unit, s.LeftOut, s.Reference
	r.warn(slices.Concat(source.Warnings, s.Warnings))
	r.setSpans(source.Spans, nil)
	return nil
}

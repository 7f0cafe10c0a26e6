package edf

// The annotations, which also give each record's time, and the channels of triggers.

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// readEvents finds the segments too.
func (r *reader) readEvents(file io.ReaderAt, trigger string) error {
	triggers, err := r.findTriggers(trigger)
	if err != nil {
		return err
	}
	notes := lists.Keep(r.signals, signal.isAnnotations)
	if notes == nil && triggers == nil {
		r.Segments = []format.Segment{{Seconds: float64(r.records) * r.recordSeconds}}
		return nil
	}
	var origin float64 // the first record's stamp, which may be a fraction of a second after the header's time
	return r.eachRecord(file, func(index int, record []byte) error {
		stamp, annotations, err := r.annotationsIn(record, notes)
		if err != nil {
			return fmt.Errorf("record %d: %w", index, err)
		}
		if index == 0 && !math.IsNaN(stamp) {
			origin = stamp
		}
		start, err := r.place(stamp - origin)
		for i := 0; i < len(annotations) && err == nil; i++ {
			err = r.AddEvent(annotations[i].Name, annotations[i].Time-origin)
		}
		for i := 0; i < len(triggers) && err == nil; i++ {
			err = r.readTrigger(&triggers[i], record, start)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", index, err)
		}
		return nil
	})
}

// annotationsIn returns a record's time stamp, or NaN, and its events. They come in lists such as "+1.5␕2␔left␔", each ended by
// a zero byte: an onset, perhaps a duration, and texts. The first list's first text is empty, and its onset is the stamp.
func (r *reader) annotationsIn(record []byte, notes []signal) (stamp float64, events []format.Event, err error) {
	const beforeText, beforeDuration = "\x14", "\x15"
	stamp = math.NaN()
	for _, s := range notes {
		for list := range bytes.FieldsFuncSeq(record[s.within:][:s.samples*r.sampleBytes], func(r rune) bool { return r == 0 }) {
			times, texts, hasTexts := strings.Cut(format.Latin(list), beforeText)
			if !hasTexts && strings.TrimSpace(times) == "" {
				continue
			}
			onset, _, _ := strings.Cut(times, beforeDuration)
			time, err := strconv.ParseFloat(onset, 64)
			if err != nil || !(math.Abs(time) < format.MaxSeconds) {
				return 0, nil, fmt.Errorf("an annotation starts with %.20q and not with its time: %w", onset, format.ErrTruncated)
			}
			if math.IsNaN(stamp) && strings.HasPrefix(texts, beforeText) {
				stamp = time
			}
			for text := range strings.SplitSeq(texts, beforeText) {
				if text = strings.TrimSpace(text); text != "" {
					events = append(events, format.Event{Name: text, Time: time})
				}
			}
		}
	}
	return stamp, events, nil
}

// place adds a record to the last segment, or starts another after a gap, and returns the record's time.
// Only a file that calls itself discontinuous goes by its stamps.
func (r *reader) place(stamp float64) (float64, error) {
	if r.Segments == nil {
		r.Segments = []format.Segment{{}}
	}
	last := &r.Segments[len(r.Segments)-1]
	end := last.Start + last.Seconds
	halfASample := r.recordSeconds / float64(r.channels[0].samples) / 2
	switch {
	case !strings.HasSuffix(r.variant, "+D") || math.Abs(stamp-end) <= halfASample:
		last.Seconds = math.Round(last.Seconds/r.recordSeconds+1) * r.recordSeconds
		return end, nil
	case math.IsNaN(stamp):
		return 0, fmt.Errorf("it has no time stamp, which a file with gaps needs: %w", format.ErrTruncated)
	case stamp < end:
		return 0, fmt.Errorf("it starts at %g s, before the last one has ended at %g s: %w", stamp, end, format.ErrTruncated)
	}
	r.Segments = append(r.Segments, format.Segment{Start: stamp, Seconds: r.recordSeconds})
	return stamp, nil
}

// A trigger is a channel whose changes are events.
type trigger struct {
	signal
	code int32 // the latest, or −1 before the first sample
}

func (r *reader) findTriggers(chosen string) (triggers []trigger, _ error) {
	for i, s := range r.channels {
		isChosen := chosen != "" && strings.EqualFold(s.label, strings.TrimSpace(chosen))
		if isChosen || format.IsTriggerName(s.label) {
			r.Channels[i].Aside = "a trigger"
		}
		if isChosen || chosen == "" && format.IsTriggerName(s.label) {
			triggers = append(triggers, trigger{s, -1})
		}
	}
	if chosen != "" && triggers == nil {
		return nil, problem.Option(option.EventColumn, chosen, "there is no such channel among %s",
			lists.Quote(lists.Map(r.channels, func(s signal) string { return s.label })))
	}
	return triggers, nil
}

// readTrigger adds an event wherever the low 16 bits change to a code other than 0. The higher ones tell of the amplifier's state.
// BioSemi's codes are the stored numbers, whatever the header says of their range.
func (r *reader) readTrigger(t *trigger, record []byte, start float64) error {
	for k := range t.samples {
		code := r.stored(record, &t.signal, k)
		if r.sampleBytes == 2 {
			code = int32(math.Round(float64(code)*t.gain + t.offset))
		}
		code &= 0xffff
		if code != t.code && code != 0 && t.code >= 0 {
			if err := r.AddEvent(strconv.Itoa(int(code)), start+r.recordSeconds*float64(k)/float64(t.samples)); err != nil {
				return err
			}
		}
		t.code = code
	}
	return nil
}

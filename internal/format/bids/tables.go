package bids

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/recording"
)

// HasEvents holds if there is a table of them, which then takes the place of the recording's own.
func (f File) HasEvents() bool { return f.sidecar("events.tsv") != "" }

// Annotate puts what the tables say into a recording: the channels' types and status, and the events, named by a column.
// That is trial_type by default, or else value.
func (f File) Annotate(r *recording.Recording, o recording.Options) error {
	r.Modality = f.Kind
	return cmp.Or(
		withTable(f.sidecar("channels.tsv"), "name", func(t columns) error { return markChannels(r, t) }),
		withTable(f.sidecar("events.tsv"), "onset", func(t columns) error { return takeEvents(r, t, o) }))
}

// columns are a table under its header. It may have no rows.
type columns struct{ *table.Table }

// withTable finds the header by the column that it must have. No cell goes on past its line, so a stray quote is only text.
func withTable(path, required string, use func(columns) error) error {
	if path == "" {
		return nil
	}
	err := format.WithFile(path, func(file *io.SectionReader) error {
		t, err := table.ReadLines(file, required)
		if err != nil {
			return err
		}
		return use(columns{t})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
}

// Participant returns what participants.tsv says of the recording's subject, by column. It is nil without that table.
func (f File) Participant() (values map[string]string, err error) {
	const id = "participant_id"
	err = withTable(f.sidecar("participants.tsv"), id, func(t columns) error {
		row := slices.IndexFunc(t.named(id), func(name string) bool { return name == f.Subject || "sub-"+name == f.Subject })
		values = map[string]string{}
		for _, name := range t.Header {
			if row >= 0 && name != "" && !strings.EqualFold(name, id) {
				values[name] = t.named(name)[row]
			}
		}
		return nil
	})
	return values, err
}

// named returns a column with n/a as the empty text, all of which is empty if there is no such column.
func (t columns) named(name string) []string {
	column, _ := t.Column(name, strings.ReplaceAll(name, "_", " ")) // no two have one name
	if column < 0 {
		return make([]string, len(t.Rows))
	}
	return lists.Map(t.Cells(column), func(cell string) string {
		if strings.EqualFold(cell, "n/a") {
			return ""
		}
		return table.Name(cell)
	})
}

func markChannels(r *recording.Recording, t columns) error {
	names, types, statuses := t.named("name"), t.named("type"), t.named("status")
	var listed int
	for i := range r.Channels {
		c := &r.Channels[i]
		row := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if row < 0 {
			continue
		}
		listed++
		c.Type, c.IsBad = cmp.Or(types[row], c.Type), strings.EqualFold(statuses[row], "bad")
	}
	if listed < len(names) || listed == 0 {
		r.Warn("only %d of its channels are among the %d in its channels.tsv; the others' types and status are not known", listed, len(names))
	}
	return nil
}

func takeEvents(r *recording.Recording, t columns, o recording.Options) error {
	chosen := o.EventColumn
	if usual, _ := t.Column(o.UsualEventColumn); chosen == "" && usual >= 0 {
		chosen = o.UsualEventColumn
	}
	if column, _ := t.Column(chosen); chosen != "" && column < 0 {
		return problem.Option(option.EventColumn, chosen, "there is no such column among %s", lists.Quote(t.Header))
	}
	if chosen == "" {
		chosen = "value"
		if slices.ContainsFunc(t.named("trial_type"), func(name string) bool { return name != "" }) {
			chosen = "trial_type"
		}
	}
	r.ReplaceEvents()
	r.Notes = append(r.Notes, fmt.Sprintf("events from the column %q of events.tsv, which has %s", chosen, lists.Quote(t.Header)))
	onsets, durations := t.named("onset"), t.named("duration")
	kinds := t.named("trial_type")
	for row, name := range t.named(chosen) {
		if !(recording.Span{Name: kinds[row]}).IsEvent() { // A bad span is one whichever column names the events.
			name = kinds[row]
		}
		if name == "" {
			continue
		}
		if onsets[row] == "" {
			r.Warn("line %d of its events.tsv has no onset, so that event is left out", t.Lines[row])
			continue
		}
		time, _ := table.Parse(onsets[row], true)
		if !(math.Abs(time) < recording.MaxSeconds) {
			return fmt.Errorf("line %d: the onset %q is no time in seconds; correct it, or write n/a", t.Lines[row], onsets[row])
		}
		duration, _ := table.Parse(durations[row], true)
		if err := r.Add(recording.Span{Name: name, Time: time, Duration: lists.Either(duration > 0, duration, 0)}); err != nil {
			return err
		}
	}
	return nil
}

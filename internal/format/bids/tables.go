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
)

// HasEvents holds if there is a table of them, which then takes the place of the recording's own.
func (f File) HasEvents() bool { return f.sidecar("events.tsv") != "" }

// Annotate puts what the tables say into a recording: which channels are good signals, and the events, named by a column.
// That is trial_type by default, or else value.
func (f File) Annotate(r *format.Recording, eventColumn string, budget format.Budget) error {
	return cmp.Or(
		withTable(f.sidecar("channels.tsv"), "name", budget, func(t columns) error { return f.markChannels(r, t) }),
		withTable(f.sidecar("events.tsv"), "onset", budget, func(t columns) error { return takeEvents(r, t, eventColumn) }))
}

// columns are a table under its header. It may have no rows.
type columns struct{ *table.Table }

// withTable finds the header by the column that it must have.
func withTable(path, required string, budget format.Budget, use func(columns) error) error {
	if path == "" {
		return nil
	}
	err := format.WithFile(path, func(file *io.SectionReader) error {
		t, err := table.Read(file, &budget, false)
		if err != nil {
			return err
		}
		row := slices.IndexFunc(t.Rows, func(row []string) bool { return lists.HasFold(row, required) })
		if row < 0 {
			return fmt.Errorf("it has no column named %s; it starts with %s", required, t.FirstLine())
		}
		t.Header, t.Rows, t.Lines = t.Rows[row], t.Rows[row+1:], t.Lines[row+1:]
		for _, name := range t.Header {
			if _, err := t.Column(name); err != nil {
				return err
			}
		}
		return use(columns{t})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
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

func (f File) markChannels(r *format.Recording, t columns) error {
	wanted := map[string][]string{"eeg": {"EEG"}, "ieeg": {"ECOG", "SEEG", "DBS"}, "emg": {"EMG"}}[f.Kind]
	names, types, statuses := t.named("name"), t.named("type"), t.named("status")
	var listed int
	for i := range r.Channels {
		c := &r.Channels[i]
		row := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if row < 0 {
			continue
		}
		switch listed++; {
		case types[row] != "" && !lists.HasFold(wanted, types[row]):
			c.Aside = strings.ToUpper(types[row])
		case strings.EqualFold(statuses[row], "bad"):
			c.Aside = "marked bad"
		}
	}
	if listed < len(names) || listed == 0 {
		r.Warn("only %d of its channels are among the %d in its channels.tsv; the others' types and status are not known", listed, len(names))
	}
	return nil
}

func takeEvents(r *format.Recording, t columns, chosen string) error {
	if column, _ := t.Column(chosen); chosen != "" && column < 0 {
		return problem.Option(option.EventColumn, chosen, "there is no such column among %s", lists.Quote(t.Header))
	}
	if chosen == "" {
		chosen = "value"
		if slices.ContainsFunc(t.named("trial_type"), func(name string) bool { return name != "" }) {
			chosen = "trial_type"
		}
	}
	r.Events = nil
	r.Notes = append(r.Notes, fmt.Sprintf("events from the column %q of events.tsv, which has %s", chosen, lists.Quote(t.Header)))
	onsets := t.named("onset")
	for row, name := range t.named(chosen) {
		if name == "" {
			continue
		}
		if onsets[row] == "" {
			r.Warn("line %d of its events.tsv has no onset, so that event is left out", t.Lines[row])
			continue
		}
		time, _ := table.Parse(onsets[row], true)
		if !(math.Abs(time) < format.MaxSeconds) {
			return fmt.Errorf("line %d: the onset %q is no time in seconds; correct it, or write n/a", t.Lines[row], onsets[row])
		}
		if err := r.AddEvent(name, time); err != nil {
			return err
		}
	}
	return nil
}

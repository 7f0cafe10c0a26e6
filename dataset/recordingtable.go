package dataset

// This file reads a table that names a recording in each row, with what is known about it.

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
)

var eventFileNames = []string{"event_file", "event-file", "events_file", "eventfile", "events", "hypnogram"}

// listedIn returns the recordings that a table of files names, not yet opened. It returns nil for any other file.
func (o Options) listedIn(path string) (listed []*Recording, err error) {
	err = withFile(path, func(file *io.SectionReader) error {
		const mostBytes = 16 << 20 // A larger file holds samples.
		if holdsArrays(file) || file.Size() > mostBytes || !hasFileColumn(file) {
			return nil
		}
		t, err := table.ReadLines(file, FileColumn)
		if err != nil || t.Rows == nil {
			return nil //nolint:nilerr // Whatever reads it next says what is wrong with it.
		}
		r := newReader(path, o)
		if first := t.Named(FileColumn)[0]; !r.fileExists(first) && !o.asksForRecording() || t.Width() > mostListedColumns {
			return nil
		}
		listed, err = r.listed(t)
		return err
	})
	// Unless the options or the files' names say otherwise, each file is one row's matrix or series.
	wantsRecordings := o.asksForRecording() || o.Windowing != nil && o.Windowing.Every > 0
	if listed != nil && err == nil && !wantsRecordings && !isAlwaysARecording(listed[0].Source) {
		return nil, nil
	}
	return listed, err
}

// mostListedColumns is the widest that a table of recordings may be. A wider table holds matrix entries, and its column
// file only says where they came from.
const mostListedColumns = 1000

// hasFileColumn reports whether one of the first lines of a text file has a cell that reads file.
func hasFileColumn(file *io.SectionReader) bool {
	head, err := table.Head(io.NewSectionReader(file, 0, min(file.Size(), 1<<14)))
	return err == nil && fileHeading.MatchString(head)
}

var fileHeading = regexp.MustCompile(`(?im)(^|[,;\t])[ "]*file[ "]*([,;\t\r]|$)`)

// listed returns a recording for each row of the table, with the other columns as its covariates.
func (r *reader) listed(t *table.Table) (listed []*Recording, err error) {
	file, _ := t.Column(FileColumn) // No two columns have one name.
	eventFiles, _ := t.Column(eventFileNames...)
	columns := lists.Map(t.Header, func(name string) []string { return t.Named(name) })
	for row, cells := range t.Rows {
		if cells[file] == "" {
			return nil, fmt.Errorf("line %d names no file; fill it in, or remove the row", t.Lines[row])
		}
		one := &Recording{Source: filepath.Clean(r.resolve(cells[file])), Covariates: map[string]string{}}
		one.listedAt = fmt.Sprintf("%s: line %d (paths are relative to the table's folder)", r.set.Source, t.Lines[row])
		for column, name := range t.Header {
			switch value := columns[column][row]; {
			case column == eventFiles && value != "":
				one.EventFile = r.resolve(cells[column])
			case column != file && column != eventFiles && !isIndexName(name):
				one.Covariates[name] = value
			}
		}
		if slices.ContainsFunc(listed, func(other *Recording) bool { return other.Source == one.Source }) && r.asksForRecording() {
			return nil, fmt.Errorf("line %d names %s again; list each recording once", t.Lines[row], cells[file])
		}
		listed = append(listed, one)
	}
	return listed, nil
}

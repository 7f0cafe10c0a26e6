package dataset

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// names returns a row or column as text.
func (a array) names() ([]string, error) {
	if !isVector(a.dims) || a.imag != nil {
		return nil, fmt.Errorf("expected one row or column of real numbers or text, got the shape %s", shapeText(a.dims))
	}
	return a.words(), nil
}

// takeLabels takes one label to a matrix, or several numbers.
func (r *reading) takeLabels(a array) (err error) {
	s := r.set
	s.Labels, s.Targets = nil, nil
	if len(a.dims) == 2 && a.dims[1] > 1 && (a.dims[0] > 1 || s.Len() == 1) && a.real != nil && a.imag == nil {
		s.Targets = slices.Collect(slices.Chunk(a.real, a.dims[1]))
		return nil
	}
	s.Labels, err = a.names()
	s.NumericLabels = a.real != nil && allPlainNumbers(s.Labels)
	return err
}

func (r *reading) takeLabelColumns(t *table, columns []int) error {
	s := r.set
	if t.header != nil {
		s.TargetNames = lists.Pick(t.header, columns)
	}
	if len(columns) > 1 {
		a, err := t.numbers(columns)
		s.Labels, s.Targets = nil, slices.Collect(slices.Chunk(a.real, len(columns)))
		return err
	}
	s.Labels, s.Targets = names(t.cells(columns[0])), nil
	s.NumericLabels = allPlainNumbers(s.Labels)
	return nil
}

// allPlainNumbers holds for labels that a number would print as, unlike 007 or 1.50.
func allPlainNumbers(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool {
		value, ok := parseNumber(label)
		return !ok || value-value != 0 || numberWord(value, epsilon64) != label
	})
}

// readSideFiles reads the files of labels, groups, sessions and channel names.
func (r *reading) readSideFiles() error {
	s := r.set
	if r.RecenterBy != "" && s.Sessions == nil && !r.sessionsInFile() {
		return fmt.Errorf("--recenter-by %s: %s has no keys or columns, and there is no file of that name", r.RecenterBy, s.Source)
	}
	channels := s.Size
	if r.complex {
		channels /= 2
	}
	sides := []sideFile{
		{"labels", r.Labels, r.LabelColumn, labelNames, s.Len(), nil},
		{"groups", r.Groups, r.GroupColumn, append([]string{"subject"}, groupNames...), s.Len(), &s.Groups},
		{"channels", r.Channels, "", []string{"name", "channel", "channels", "ch_names", "region", "label"}, channels, &s.Channels},
	}
	if r.sessionsInFile() {
		sides = append(sides, sideFile{"sessions", r.RecenterBy, "", []string{"session", "sessions"}, s.Len(), &s.Sessions})
	}
	for _, side := range sides {
		if side.path == "" {
			continue
		}
		if err := withFile(side.path, func(file *io.SectionReader) error { return r.readSideFile(side, file) }); err != nil {
			return err
		}
		s.note("%s from %s", side.what, side.path)
	}
	return nil
}

type sideFile struct {
	what, path string
	column     string   // as the user named it
	usual      []string // names of its column
	length     int
	into       *[]string // nil for the labels
}

func (r *reading) readSideFile(side sideFile, file *io.SectionReader) error {
	if startsWith(file, npyMagic) {
		a, err := readNpyArray(file, r.budget)
		if err != nil {
			return err
		}
		if side.into == nil {
			err = r.takeLabels(a)
			return cmp.Or(err, side.checkLength(max(len(r.set.Labels), len(r.set.Targets))))
		}
		*side.into, err = a.names()
		return cmp.Or(err, side.checkLength(len(*side.into)))
	}
	t, err := readTable(file, r.budget, false)
	if err != nil {
		return err
	}
	columns, err := side.columnsOf(t)
	if err != nil {
		return err
	}
	if err := side.checkLength(len(t.rows)); err != nil {
		return err
	}
	if side.into == nil {
		return r.takeLabelColumns(t, columns)
	}
	*side.into = names(t.cells(columns[0]))
	return nil
}

func (side sideFile) checkLength(length int) error {
	if length == side.length {
		return nil
	}
	return fmt.Errorf("it has %d %s where the data needs %d; look for a title, extra header rows or a missing line, "+
		"or give --axes if the data's axes were misread", length, side.what, side.length)
}

// columnsOf turns a row into a column, takes the header if there is one, and returns the columns to read.
func (side sideFile) columnsOf(t *table) ([]int, error) {
	if len(t.rows) == 1 && side.length > 1 {
		t.rows = slices.Collect(slices.Chunk(t.rows[0], 1))
		t.lines = slices.Repeat(t.lines, len(t.rows))
	}
	if row := side.headerRow(t); row >= 0 {
		if err := t.takeHeader(row); err != nil {
			return nil, err
		}
	}
	var columns []int
	for name := range strings.SplitSeq(side.column, ",") {
		wanted := side.usual
		if name != "" {
			wanted = []string{name}
		}
		column, err := t.column(wanted...)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	if !slices.Contains(columns, -1) {
		return columns, nil
	}
	if columns = lists.Range(0, t.width()); len(columns) > 1 {
		columns = slices.DeleteFunc(columns, t.isID)
	}
	severalTargets := side.into == nil && t.header == nil && !slices.ContainsFunc(columns, t.isText) && t.fractional()
	if (len(columns) == 1 || severalTargets) && (side.column == "" || t.width() == 1) {
		return columns, nil
	}
	return nil, fmt.Errorf("it has %d columns, starting with %s; name the %s' column %s, or choose it with --label-column or --group-column",
		t.width(), abbreviate(t.firstLine()), side.what, side.usual[0])
}

// fractional tells columns of targets from one column of numbers that was split at its decimal commas.
func (t *table) fractional() bool {
	return t.separator != ',' || slices.ContainsFunc(t.rows[0], func(cell string) bool { return strings.Contains(cell, ".") })
}

// headerRow finds a known column name that no later row repeats, or else a first row that is one too many and unlike the rest.
func (side sideFile) headerRow(t *table) int {
	known := slices.Concat(side.usual, strings.Split(side.column, ","))
	recurs := func(row, column int) bool { return slices.Contains(t.cells(column)[row+1:], t.rows[row][column]) }
	for i, row := range t.rows[:min(len(t.rows), 10)] {
		for j, cell := range row {
			if cell != "" && slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, cell) }) && !recurs(i, j) && (i == 0 || len(t.rows)-i-1 == side.length) {
				return i
			}
		}
	}
	first, last := t.rows[0], t.width()-1
	if len(t.rows) == side.length+1 && (first[0] == "" || !recurs(0, last) && (!isNumber(first[last]) || t.isText(last))) {
		return 0
	}
	return -1
}

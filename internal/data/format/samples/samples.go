// Package samples reads a recording that is text, with a sample to each row: a plain table, or what the programs of OpenBCI and Muse
// write. Every column becomes a channel. Package recording tells the signals from the time stamps and the markers.
//
// It may import internal/data, internal/compute and internal/base.
package samples

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

type reader struct {
	*Head
	recording.Recording
	path         string
	decimalComma bool
	// Of the columns that most rows fill with something other than 0, counting are the clocks and counters, and busy the other numbers.
	counting, busy []int
	// needed is the fewest cells that a whole row has.
	needed  int
	saidCut bool
}

// Open reads nothing more than the head.
func Open(path string, head *Head) (*recording.Recording, error) {
	r := &reader{Head: head, path: path}
	r.Format, r.Read = "text", r.read
	if len(r.names) > recording.MaxChannels {
		return nil, fmt.Errorf("it has %d columns, past the limit of %d; give a sample to each row, and a channel to each column",
			len(r.names), recording.MaxChannels)
	}
	rate := r.rate()
	for i, name := range r.names {
		r.Channels = append(r.Channels, recording.Channel{Name: name, Unit: r.units[i], Rate: rate, IsUnnamed: i >= r.named})
	}
	if r.IsOpenBCI() {
		r.describeOpenBCI()
	}
	return &r.Recording, r.studyHead()
}

// studyHead finds what a whole row looks like, and the decimal mark.
func (r *reader) studyHead() (err error) {
	const enough = 200
	rows := lists.Pick(r.rows, lists.Sample(len(r.rows), enough, 0))
	var marks table.Marks
	for column := range r.names {
		cells := lists.Keep(lists.Map(rows, func(row []string) string { return cellOf(row, column) }), isMarked)
		if 2*len(cells) <= len(rows) {
			continue
		}
		if r.needed = column + 1; r.rises(column) || recording.IsTimeName(r.names[column]) && clockTime.MatchString(cells[0]) {
			r.counting = append(r.counting, column)
		} else if 2*lists.Count(cells, table.IsNumber) > len(cells) {
			r.busy = append(r.busy, column)
			for _, cell := range r.cells(column) {
				marks.See(cell)
			}
		}
	}
	r.needed = min(r.needed, len(slices.MinFunc(r.rows[:len(r.rows)/2+1], func(a, b []string) int { return len(a) - len(b) })))
	r.decimalComma, err = marks.DecimalComma(r.separator != ',')
	return err
}

func cellOf(row []string, column int) string {
	if column < len(row) {
		return row[column]
	}
	return ""
}

// isMarked holds for a cell that is neither empty nor 0.
func isMarked(cell string) bool { return !table.IsMissing(cell) && strings.Trim(cell, "0.,") != "" }

var openBCIChannels = regexp.MustCompile(`(?i)number of channels ?= ?(\d{1,3})`)

// describeOpenBCI knows that the signals follow the counter. Only the newer files name them, or say how many they are.
func (r *reader) describeOpenBCI() {
	const rail = 187_400 // just within the ±187,500 µV of a Cyton at its usual gain
	r.Format = "OpenBCI"
	count := lists.Count(r.names, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "exg channel") })
	if match := openBCIChannels.FindStringSubmatch(r.preamble); match != nil && count == 0 {
		count, _ = strconv.Atoi(match[1]) // The pattern is a number.
	}
	for i := range r.Channels {
		switch c := &r.Channels[i]; {
		case i == 0:
			c.Type = recording.CounterType
		case i <= count:
			c.Name, c.Unit, c.Rail = fmt.Sprint("EXG Channel ", i-1), "µV", rail
			c.IsUnnamed = false
		case count == 0:
			c.Unit, c.Rail = "µV", rail
		}
	}
	if !slices.ContainsFunc(r.rows[0], func(cell string) bool { return math.Abs(numberOf(cell)) > 0 }) {
		r.firstLine++ // Version 5 may have zeros in place of a header.
	}
}

var clockTime = regexp.MustCompile(`^\d[-\d]*[ T:]\d+:\d`)

// numberOf reads a number, or a date and time as seconds. It is NaN for anything else.
func numberOf(cell string) float64 {
	if value, isNumber := table.Parse(cell, true); isNumber || !clockTime.MatchString(cell) {
		return value
	}
	for _, layout := range []string{time.DateTime, time.TimeOnly, "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, cell); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	return math.NaN()
}

func (r *reader) read(channels []int, use func(recording.Piece) error) error {
	const mostRows = 1024 // A survey that wants only the first rows then parses no more.
	length := min(mostRows, recording.PieceLength(len(channels)))
	piece := recording.NewPiece(len(channels), length)
	err := format.WithFile(r.path, func(file *io.SectionReader) error {
		return r.eachRow(file, func(line int, cells []string) error {
			if r.holdsOnlyAnEvent(cells) {
				r.appendEvents(&piece, channels, cells)
				return nil
			}
			if r.appendSample(&piece, channels, line, cells); len(piece.Lines) < length {
				return nil
			}
			defer piece.Empty()
			return use(piece)
		})
	})
	if err != nil {
		return err
	}
	return use(piece)
}

// eachRow hands over the rows below the header. A last one that is cut short is left out.
func (r *reader) eachRow(file *io.SectionReader, use func(line int, cells []string) error) error {
	cut := 0
	err := table.Scan(file, r.separator, func(line int, cells []string) error {
		switch {
		case line < r.firstLine || isComment(cells):
			return nil
		case cut > 0:
			return fmt.Errorf("line %d has too few columns; a cell is missing, or the file was joined from pieces", cut)
		case len(cells) < r.needed:
			cut = line
			return nil
		case slices.ContainsFunc(cells[min(len(cells), len(r.names)):], func(cell string) bool { return cell != "" }):
			return fmt.Errorf("line %d has %d columns where the first has %d: a cell holds an unquoted %q",
				line, len(cells), len(r.names), r.separator)
		}
		return use(line, cells)
	})
	if cut > 0 && err == nil && !r.saidCut {
		r.saidCut = true
		r.Warn("its last line, %d, is cut short, and is left out", cut)
	}
	return err
}

// holdsOnlyAnEvent is true of a row that a program such as Mind Monitor puts between two samples.
func (r *reader) holdsOnlyAnEvent(cells []string) bool {
	if r.busy == nil || slices.ContainsFunc(r.busy, func(column int) bool { return cellOf(cells, column) != "" }) {
		return false
	}
	return slices.ContainsFunc(lists.Range(0, len(cells)), func(column int) bool { return r.isEvent(cells, column) })
}

func (r *reader) isEvent(cells []string, column int) bool {
	return isMarked(cellOf(cells, column)) && !slices.Contains(r.counting, column)
}

func (r *reader) appendEvents(piece *recording.Piece, channels []int, cells []string) {
	for i, column := range channels {
		if r.isEvent(cells, column) {
			piece.Words = append(piece.Words, recording.Word{Channel: i, At: len(piece.Lines), Text: table.Name(cells[column]), IsOwnRow: true})
		}
	}
}

func (r *reader) appendSample(piece *recording.Piece, channels []int, line int, cells []string) {
	for i, column := range channels {
		cell := cellOf(cells, column)
		value, isNumber := table.Parse(cell, r.decimalComma)
		if !isNumber && !table.IsMissing(cell) {
			if slices.Contains(r.counting, column) { // A time may be a date, and have a decimal mark of its own.
				value = numberOf(cell)
			}
			if math.IsNaN(value) {
				piece.Words = append(piece.Words, recording.Word{Channel: i, At: len(piece.Lines), Text: cell})
			}
		}
		piece.Samples[i] = append(piece.Samples[i], value)
	}
	piece.Lines = append(piece.Lines, line)
}

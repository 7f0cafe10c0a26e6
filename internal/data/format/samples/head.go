package samples

// This file reads what the first lines say: the rate, the columns' names, and where the samples start.

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// A Head is the start of a text file, with what it shows of the layout of the rest.
type Head struct {
	// Text is the first lines, decoded.
	Text string

	separator rune
	preamble  string // all above the samples
	names     []string
	units     []string
	named     int        // how many columns the header names; the others are named by their index from 0
	firstLine int        // of the samples
	rows      [][]string // the first samples
}

// ReadHead reads the start of a file. It fails if there are no rows of numbers.
func ReadHead(file *io.SectionReader) (*Head, error) {
	text, err := table.Head(file)
	if err != nil {
		return nil, err
	}
	h := &Head{Text: text, separator: table.SeparatorOf(text)}
	var rows [][]string
	var lines []int
	err = table.Scan(h.File(), h.separator, func(line int, cells []string) error {
		rows, lines = append(rows, slices.Clone(cells)), append(lines, line)
		return nil
	})
	if err != nil {
		return nil, err
	}
	first := firstSample(rows)
	if first < 0 {
		return nil, errors.New("it has no rows of numbers; a recording as text has a sample to each row, and a channel to each column")
	}
	h.firstLine, h.rows = lines[first], lists.Keep(rows[first:], func(row []string) bool { return !isComment(row) })
	h.preamble = strings.Join(strings.Split(text, "\n")[:h.firstLine-1], "\n")
	h.nameColumns(rows[:first])
	return h, nil
}

// File returns the Text as a file, so that another reader can try it.
func (h *Head) File() *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(h.Text), 0, int64(len(h.Text)))
}

// spreadsheetError matches what a spreadsheet writes in place of a value, such as #N/A or #DIV/0!.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

func isComment(row []string) bool {
	return row[0] != "" && (row[0][0] == '%' || row[0][0] == '#') && !spreadsheetError.MatchString(row[0])
}

func isSampleValue(cell string) bool {
	return table.IsNumber(cell) || cell != "" && table.IsMissing(cell)
}

// firstSample returns the index of the first row of samples, or −1. That row has more than half as many numbers as is
// usual further down, and is neither a title nor a numbering of the columns.
func firstSample(rows [][]string) int {
	counts := lists.Map(rows, func(row []string) int { return lists.Count(row, isSampleValue) })
	if len(rows) == 0 {
		return -1
	}
	later := slices.Sorted(slices.Values(counts[len(rows)/2:]))
	usual := later[len(later)/2]
	for i, row := range rows {
		switch {
		case usual == 0 || isComment(row) || 2*counts[i] <= usual:
		case counts[i] < min(usual, len(row)) && len(row) != len(rows[len(rows)-1]): // a title
		case i+1 < len(rows) && isColumnNumbering(row, rows[i+1]):
		default:
			return i
		}
	}
	return -1
}

// isColumnNumbering reports whether a row is the header 0, 1, 2, … that pandas writes, and the next row has fractions.
func isColumnNumbering(row, next []string) bool {
	return table.IsNumbering(row) && slices.ContainsFunc(next, hasDecimalMark)
}

func hasDecimalMark(cell string) bool { return strings.ContainsAny(cell, ".,") }

var statedRate = regexp.MustCompile(
	`(?im)(?:^|[^\pL])(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)|sfreq|srate|fs)(?: ?[(\[]hz[)\]])?[ \t=:,;"]+(\d+(?:[.,]\d+)?) ?(khz)?`)

// rate returns the sampling rate that the lines above the samples state, or 0.
func (h *Head) rate() float64 {
	match := statedRate.FindStringSubmatch(h.preamble)
	if match == nil {
		return 0
	}
	rate, _ := table.Parse(match[1], true) // the pattern is a number
	if match[2] != "" {
		return 1000 * rate
	}
	return rate
}

// IsOpenBCI reports whether the OpenBCI GUI wrote the file.
func (h *Head) IsOpenBCI() bool { return strings.HasPrefix(strings.ToLower(h.preamble), "%openbci") }

// HasTime reports whether the head states a sampling rate, or has a column of time that rises.
func (h *Head) HasTime() bool {
	return h.rate() > 0 || slices.ContainsFunc(lists.Range(0, len(h.names)), func(i int) bool {
		return i < h.named && recording.IsTimeName(h.names[i]) && h.endsLater(i)
	})
}

func (h *Head) endsLater(column int) bool {
	const enough = 20 // A shorter table is more likely a matrix with a column named t.
	cells := h.cells(column)
	return len(cells) > enough && numberOf(cells[len(cells)-1]) > numberOf(cells[0])
}

// cells returns the first values of a column, less the empty ones.
func (h *Head) cells(column int) (cells []string) {
	for _, row := range h.rows {
		if column < len(row) && !table.IsMissing(row[column]) {
			cells = append(cells, row[column])
		}
	}
	return cells
}

// startsWithRowNames reports whether a header that is too short lacks the first column, as R's does when that numbers
// or names the rows. Otherwise it lacks the last, as when a program has added a column of markers.
func (h *Head) startsWithRowNames() bool {
	cells := h.cells(0)
	counts := !slices.ContainsFunc(cells, hasDecimalMark) && h.rises(0)
	isText := 2*lists.Count(cells, func(cell string) bool { return math.IsNaN(numberOf(cell)) }) > len(cells)
	return isText || counts && (h.rises(1) || !recording.IsTimeName(h.names[0]) && !recording.IsCounterName(h.names[0]))
}

// rises reports whether a column's first values rise as those of a clock or a counter do.
func (h *Head) rises(column int) bool { return recording.Counts(lists.Map(h.cells(column), numberOf)) }

package samples

// What the first lines say: the rate, the columns' names, and where the samples start.

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// A Head is the start of a text file.
type Head struct {
	// Text is its whole lines.
	Text string

	separator rune
	preamble  string // all above the samples
	names     []string
	units     []string
	named     int        // how many columns the header names; the others are named by their index from 0
	firstLine int        // of the samples
	rows      [][]string // the first samples
}

// ReadHead fails for a file that has no rows of numbers.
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

// File is the Text, for another reader.
func (h *Head) File() *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(h.Text), 0, int64(len(h.Text)))
}

// spreadsheetError matches what a spreadsheet writes in place of a value, such as #N/A or #DIV/0!.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

func isComment(row []string) bool {
	return row[0] != "" && (row[0][0] == '%' || row[0][0] == '#') && !spreadsheetError.MatchString(row[0])
}

func isMeasured(cell string) bool { return table.IsNumber(cell) || cell != "" && table.IsMissing(cell) }

// firstSample is the first row with at least half as many numbers as is usual further down, or −1.
func firstSample(rows [][]string) int {
	counts := lists.Map(rows, func(row []string) int { return lists.Count(row, isMeasured) })
	if len(rows) == 0 {
		return -1
	}
	later := slices.Sorted(slices.Values(counts[len(rows)/2:]))
	usual := later[len(later)/2]
	for i, row := range rows {
		switch {
		case usual == 0 || isComment(row) || 2*counts[i] <= usual:
		case counts[i] < min(usual, len(row)) && len(row) != len(rows[len(rows)-1]): // a title
		case i+1 < len(rows) && numbersColumns(row, rows[i+1]):
		default:
			return i
		}
	}
	return -1
}

// numbersColumns holds for the 0, 1, 2, … that pandas writes above fractions.
func numbersColumns(row, next []string) bool {
	return table.IsNumbering(row) && slices.ContainsFunc(next, func(cell string) bool { return strings.ContainsAny(cell, ".,") })
}

var nameWithUnit = regexp.MustCompile(`^(.+?)(?:\s*[(\[](.+)[)\]]|[_ ]([mnuµμ]V))$`)

// nameColumns takes the last row above the samples that is as wide as they are, and a row of units beneath it.
func (h *Head) nameColumns(above [][]string) {
	widest := slices.MaxFunc(h.rows[:len(h.rows)/2+1], func(a, b []string) int { return len(a) - len(b) })
	width := len(widest)
	isNamed := func(column int) bool {
		return len(above) > 0 && column < len(above[len(above)-1]) && above[len(above)-1][column] != ""
	}
	for width > 1 && len(h.cells(width-1)) == 0 && !isNamed(width-1) {
		width--
	}
	filled := func(row []string) int { return lists.Count(row, func(cell string) bool { return cell != "" }) }
	above = lists.Keep(above, func(row []string) bool {
		return !h.isRemark(row) && len(row) >= min(width, len(h.rows[0]))-1 && 2*filled(row) > filled(h.rows[0])
	})
	isUnit := func(cell string) bool { return recording.IsPotential(recording.Unit(strings.Trim(cell, "()[]"))) }
	if last := len(above) - 1; last > 0 && (slices.ContainsFunc(above[last], isUnit) || usualNames(above[last-1]) > usualNames(above[last])) {
		h.units, above = lists.Map(above[last], func(cell string) string { return strings.Trim(cell, "()[]") }), above[:last]
	}
	h.names = lists.Map(lists.Range(0, width), strconv.Itoa)
	if len(above) > 0 {
		h.names = above[len(above)-1]
		if isComment(h.names) && len(h.names[0]) > 1 { // as NumPy's savetxt writes it
			h.names[0] = strings.TrimSpace(h.names[0][1:])
		}
		for len(h.names) > width && h.names[len(h.names)-1] == "" {
			h.names = h.names[:len(h.names)-1]
		}
		if len(h.names) < width && h.startsWithRowNames() {
			h.names = slices.Insert(h.names, 0, "")
		}
		h.named = len(h.names)
		h.names = append(h.names, lists.Map(lists.Range(min(h.named, width), width), strconv.Itoa)...)
	}
	h.units = append(h.units, make([]string, max(0, len(h.names)-len(h.units)))...)
	for i, name := range h.names {
		if match := nameWithUnit.FindStringSubmatch(name); match != nil && (isUnit(match[2]+match[3]) || recording.IsTimeName(match[1])) {
			h.names[i], h.units[i] = match[1], match[2]+match[3]
		}
	}
	if h.separator == ' ' && len(h.names) == width+1 && isComment(h.names) {
		h.names = h.names[1:]
	}
}

// usualNames counts the cells that would name the time or the events.
func usualNames(row []string) int {
	return lists.Count(row, func(cell string) bool {
		return len(cell) > 3 && recording.IsTimeName(cell) || recording.IsTriggerName(cell)
	})
}

// isRemark holds for a line above the samples that cannot name their columns, however many cells it has.
func (h *Head) isRemark(row []string) bool {
	return strings.HasPrefix(row[0], "%") || strings.HasPrefix(row[0], "sep=") || slices.Contains(row, "=") ||
		statedRate.MatchString(strings.Join(row, " "))
}

var statedRate = regexp.MustCompile(
	`(?im)(?:^|[^\pL])(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)|sfreq|srate|fs)(?: ?[(\[]hz[)\]])?[ \t=:,;"]+(\d+(?:[.,]\d+)?) ?(khz)?`)

// rate is what the lines above the samples state, or 0.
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

// IsOpenBCI holds for a file of the OpenBCI GUI.
func (h *Head) IsOpenBCI() bool { return strings.HasPrefix(strings.ToLower(h.preamble), "%openbci") }

// HasTime holds if the head states a rate, or has a column of time that rises.
func (h *Head) HasTime() bool {
	return h.rate() > 0 || slices.ContainsFunc(lists.Range(0, len(h.names)), func(i int) bool {
		return i < h.named && recording.IsTimeName(h.names[i]) && h.endsLater(i)
	})
}

func (h *Head) endsLater(column int) bool {
	const enough = 20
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

// startsWithRowNames tells which column a header that is too short has left out. R's leaves out the first, which counts the rows or
// names them. Otherwise it is the last, as when a program has added a column of markers.
func (h *Head) startsWithRowNames() bool {
	cells := h.cells(0)
	counts := lists.Count(cells, func(cell string) bool { return !strings.ContainsAny(cell, ".,") }) == len(cells) && h.rises(0)
	isText := 2*lists.Count(cells, func(cell string) bool { return math.IsNaN(numberOf(cell)) }) > len(cells)
	return isText || counts && (h.rises(1) || !recording.IsTimeName(h.names[0]) && !recording.IsCounterName(h.names[0]))
}

// rises holds for a column whose first values are a clock's or a counter's.
func (h *Head) rises(column int) bool { return recording.Counts(lists.Map(h.cells(column), numberOf)) }

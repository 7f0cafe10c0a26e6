package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A table is the cells of a text file, less its title and its empty rows and columns. All rows are equally long.
type table struct {
	rows      [][]string
	lines     []int // of each row, from 1
	header    []string
	separator rune
	skipped   int // rows above the table
}

// Reading cells takes this many times the size of their file.
const tableOverhead = 5

// readTable splits at tabs, semicolons or commas, or failing those at spaces, if bySpaces.
func readTable(file *io.SectionReader, b *budget, bySpaces bool) (*table, error) {
	if err := b.spend(float64(file.Size()) * tableOverhead); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("this is not an npy, npz, MATLAB v5 or v7, or UTF-8 text file; save it as one of those")
	}
	if at := bytes.IndexRune(data, '\uFFFD'); at >= 0 {
		return nil, fmt.Errorf("line %d is not in the UTF-8 encoding; save the file as UTF-8 (\"CSV UTF-8\" in Excel)", 1+bytes.Count(data[:at], []byte("\n")))
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	t := &table{separator: separatorOf(text, bySpaces)}
	if err := t.split(text); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, errors.New("the file has no rows; export it again")
	}
	if err := t.trim(); err != nil {
		return nil, err
	}
	if !strings.HasSuffix(text, "\n") && t.endsInAStump() {
		return nil, fmt.Errorf("line %d looks cut short in its last cell; copy the file again, or if it is whole, end it with a line break", t.lines[len(t.rows)-1])
	}
	return t, nil
}

// endsInAStump holds when the last cell is shorter than all above it: the start of one, or a number with far fewer digits.
func (t *table) endsInAStump() bool {
	const leastRows, lostDigits = 4, 4
	if len(t.rows) < leastRows {
		return false
	}
	above := t.cells(t.width() - 1)[1:]
	last, above := above[len(above)-1], above[:len(above)-1]
	shortest := len(slices.MinFunc(above, func(a, b string) int { return len(a) - len(b) }))
	if isNumber(last) && strings.ContainsAny(last, ".,") { // a correlation matrix ends in an exact 1
		return len(last)+lostDigits < shortest && last != "1.0" && last != "1,0"
	}
	return len(last) < shortest && !strings.ContainsAny(above[0], ".,") && slices.ContainsFunc(above, func(cell string) bool { return last != "" && strings.HasPrefix(cell, last) })
}

var (
	quotedText  = regexp.MustCompile(`"[^"]*"`)
	quotedOrRun = regexp.MustCompile(`"[^"]*"|\S+`)
)

// separatorOf returns the first candidate that most of the last lines have, where no title can be.
func separatorOf(text string, bySpaces bool) rune {
	const sample = 9
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.Trim(line, " `") == "" })
	lines = lines[max(0, len(lines)-sample):]
	for _, separator := range "\t;," {
		with := 0
		for _, line := range lines {
			if strings.ContainsRune(quotedText.ReplaceAllString(line, ""), separator) {
				with++
			}
		}
		if 2*with > len(lines) {
			return separator
		}
	}
	if bySpaces || len(lines) == 1 {
		return ' '
	}
	return '\t'
}

func (t *table) split(text string) error {
	add := func(line int, cells []string) {
		for i, cell := range cells {
			if cell = strings.TrimSpace(cell); len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' && t.separator == ' ' {
				cell = cell[1 : len(cell)-1]
			}
			cells[i] = cell
		}
		if filled(cells) > 0 && !strings.HasPrefix(cells[0], "```") {
			t.rows, t.lines = append(t.rows, cells), append(t.lines, line)
		}
	}
	if t.separator == ' ' {
		for i, line := range strings.Split(text, "\n") {
			if strings.Contains(line, `"`) {
				add(i+1, quotedOrRun.FindAllString(line, -1))
			} else {
				add(i+1, strings.Fields(line))
			}
		}
		return nil
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w; close the quotes there, and double any inside a cell", err)
		}
		line, _ := reader.FieldPos(0)
		add(line, cells)
	}
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// trim removes what stands above the table and the empty columns at its right, and checks the rest.
func (t *table) trim() error {
	widths, width, used := map[int]int{}, 0, 0
	for _, row := range t.rows {
		if widths[len(row)]++; widths[len(row)] >= widths[width] {
			width = len(row)
		}
	}
	for len(t.rows) > 1 && t.isTitle(width) {
		t.rows, t.lines, t.skipped = t.rows[1:], t.lines[1:], t.skipped+1
	}
	if first := t.rows[0]; len(first) == width-1 && !slices.ContainsFunc(first, isNumber) { // R leaves out the corner
		t.rows[0] = append([]string{""}, first...)
	}
	for i, row := range t.rows {
		last := len(row)
		for last > 0 && row[last-1] == "" {
			last--
		}
		if used = max(used, last); last > width {
			return t.raggedError(i, width)
		}
	}
	for i, row := range t.rows {
		if len(row) < used {
			return t.raggedError(i, width)
		}
		t.rows[i] = row[:used]
	}
	isTotal := func(cell string) bool {
		return slices.Contains([]string{"total", "totals", "sum", "grand total"}, strings.ToLower(cell))
	}
	if last := len(t.rows) - 1; last > 0 && slices.ContainsFunc(t.rows[last], isTotal) && !slices.ContainsFunc(slices.Concat(t.rows[:last]...), isTotal) {
		return fmt.Errorf("line %d is a row of totals, not data; remove it", t.lines[last])
	}
	return nil
}

func (t *table) raggedError(row, width int) error {
	return fmt.Errorf("line %d has %d columns where most have %d: the file is cut short, or a cell is missing or holds an unquoted %q",
		t.lines[row], len(t.rows[row]), width, t.separator)
}

// isTitle holds for a first row that is a comment, or a little text above a wider table.
func (t *table) isTitle(width int) bool {
	row := t.rows[0]
	if len(row) == width-1 && filled(row) == len(row) && !slices.ContainsFunc(row, isNumber) && len(row) > 1 && !strings.HasPrefix(row[0], "#") {
		return false
	}
	if strings.HasPrefix(row[0], "# ") || row[0] == "#" && len(row) != width || strings.HasPrefix(row[0], "sep=") {
		return true
	}
	sparse := filled(row) <= 2 && filled(row) < filled(t.rows[len(t.rows)-1])-1
	return row[0] != "" && !isNumber(row[0]) && (sparse || len(row) != width && (t.separator == ' ' || filled(row) <= 2))
}

// takeHeader makes row the header, and drops the rows above it.
func (t *table) takeHeader(row int) error {
	t.header, t.rows, t.lines, t.skipped = t.rows[row], t.rows[row+1:], t.lines[row+1:], t.skipped+row
	if len(t.rows) == 0 {
		return errors.New("the table has a header but no rows of data")
	}
	return nil
}

// column returns the index of the first of the names that the header has, in any letter case, or −1.
func (t *table) column(names ...string) (int, error) {
	for _, name := range names {
		is := func(cell string) bool { return strings.EqualFold(cell, strings.TrimSpace(name)) }
		if index := slices.IndexFunc(t.header, is); index >= 0 {
			if slices.ContainsFunc(t.header[index+1:], is) {
				return -1, fmt.Errorf("two columns are named %q; rename or remove one", name)
			}
			return index, nil
		}
	}
	return -1, nil
}

func (t *table) cells(column int) []string {
	cells := make([]string, len(t.rows))
	for i, row := range t.rows {
		cells[i] = row[column]
	}
	return cells
}

func (t *table) width() int { return len(t.rows[0]) }

// isText holds for a column with more words than numbers.
func (t *table) isText(column int) bool {
	balance := 0
	for _, row := range t.rows[:min(len(t.rows), 100)] {
		if isNumber(row[column]) {
			balance--
		} else if !isMissing(row[column]) {
			balance++
		}
	}
	return balance > 0
}

var idName = regexp.MustCompile(`(?i)^(|#|id|idx|index|row|unnamed: \d+|.*[_ .]id|subject|participant|session|run|trial|epoch)$`)

// isID holds for a column whose name says that it counts or names the rows.
func (t *table) isID(column int) bool { return t.header != nil && idName.MatchString(t.header[column]) }

package table

// From bytes to rows of cells.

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

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// decode returns the text, with every line ending as \n.
func decode(file io.Reader) (string, error) {
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("this is not an npy, npz, MATLAB v5 or v7, or UTF-8 text file; save it as one of those")
	}
	if at := bytes.IndexRune(data, '\uFFFD'); at >= 0 {
		line := 1 + bytes.Count(data[:at], []byte("\n"))
		return "", fmt.Errorf(`line %d is not in the UTF-8 encoding; save the file as UTF-8 ("CSV UTF-8" in Excel)`, line)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

var (
	quotedText   = regexp.MustCompile(`"[^"]*"`)
	quotedOrWord = regexp.MustCompile(`"[^"]*"|\S+`)
)

func split(text string, bySpaces bool) (*Table, error) {
	lines := strings.Split(text, "\n")
	sample := lastLines(lines)
	t := &Table{Separator: separatorOf(sample, bySpaces && !isListOfText(lines, sample))}
	for i, line := range lines {
		if len(sample) > 0 && t.isComment(line, sample[0]) {
			t.comments = append(t.comments, comment{strings.Trim(line, "# \t"), i + 1})
			lines[i] = ""
		}
	}
	if t.Separator == ' ' {
		t.splitAtSpaces(lines)
		return t, nil
	}
	if t.comments != nil {
		text = strings.Join(lines, "\n")
	}
	return t, t.splitAtSeparator(text)
}

// isListOfText holds for text under a heading of one word, such as the paths of files, whose spaces separate nothing.
func isListOfText(lines, sample []string) bool {
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	return len(sample) > 1 && len(strings.Fields(lines[first])) == 1 && !mostlyNumbers(strings.Fields(sample[0]))
}

// lastLines returns a few lines from the end, where no title can be, with the last one first.
func lastLines(lines []string) (last []string) {
	const enough = 9
	for _, line := range slices.Backward(lines) {
		if strings.Trim(line, " `") != "" && !strings.HasPrefix(line, "# ") && len(last) < enough {
			last = append(last, line)
		}
	}
	return last
}

// separatorOf returns the first candidate that most of the lines have outside quotes.
func separatorOf(lines []string, bySpaces bool) rune {
	for _, separator := range "\t;," {
		has := func(line string) bool { return strings.ContainsRune(quotedText.ReplaceAllString(line, ""), separator) }
		if 2*lists.Count(lines, has) > len(lines) {
			return separator
		}
	}
	if bySpaces || len(lines) == 1 {
		return ' '
	}
	return '\t'
}

// isComment holds for a line that starts with #, unless it has the shape of an ordinary line: a header or a label may start so too.
func (t *Table) isComment(line, ordinary string) bool {
	if !strings.HasPrefix(line, "#") {
		return false
	}
	spaced := line == "#" || strings.HasPrefix(line, "# ")
	if t.Separator == ' ' {
		return spaced || len(strings.Fields(line)) != len(strings.Fields(ordinary))
	}
	cells := strings.Split(line, string(t.Separator))
	if len(cells) != 1+strings.Count(ordinary, string(t.Separator)) {
		return spaced || len(cells) == 1
	}
	return spaced && !mostlyNumbers(cells)
}

func (t *Table) splitAtSpaces(lines []string) {
	for i, line := range lines {
		t.add(i+1, cellsAtSpaces(line))
	}
}

func cellsAtSpaces(line string) []string {
	if !strings.Contains(line, `"`) {
		return strings.Fields(line)
	}
	cells := quotedOrWord.FindAllString(line, -1)
	for k, cell := range cells {
		if quotedText.FindString(cell) == cell {
			cells[k] = cell[1 : len(cell)-1]
		}
	}
	return cells
}

func (t *Table) splitAtSeparator(text string) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = t.Separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = t.Separator != '\t' // which would swallow empty cells
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w; close the quotes there, and double any inside a cell", err)
		}
		line, _ := reader.FieldPos(0)
		t.add(line, cells)
	}
}

func (t *Table) add(line int, cells []string) {
	if isContent(cells) {
		t.Rows = append(t.Rows, cells)
		t.Lines = append(t.Lines, line)
	}
}

// isContent trims the cells. It does not hold for an empty row, or the fence of a table that was pasted from Markdown.
func isContent(cells []string) bool {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return filled(cells) > 0 && !strings.HasPrefix(cells[0], "```")
}

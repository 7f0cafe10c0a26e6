package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// ReadLines reads a table with one row to each line, such as BIDS's. Its header is the first row that has one of the
// required columns, and there may be no rows below it.
func ReadLines(file *io.SectionReader, required ...string) (*Table, error) {
	const mostBytes = 256 << 20 // A million events, the most that a recording may have, fit at 256 bytes to a line.
	if file.Size() > mostBytes {
		return nil, fmt.Errorf("it is larger than %d MB, too large for a table of events, channels or people", mostBytes>>20)
	}
	head, err := Head(file)
	if err != nil {
		return nil, err
	}
	t := &Table{Separator: separatorOf(lastLines(strings.Split(head, "\n")), false)}
	err = Scan(file, t.Separator, func(line int, cells []string) error {
		if t.Header == nil && namesColumn(lists.Map(cells, plainHeading), required) {
			t.Header = lists.Map(cells, func(cell string) string {
				return lists.Either(lists.HasFold(required, plainHeading(cell)), plainHeading(cell), cell)
			})
		} else if t.Header != nil && !isSpacedComment(cells[0]) {
			t.Rows, t.Lines = append(t.Rows, slices.Clone(cells)), append(t.Lines, line)
		}
		return nil
	})
	if err != nil || t.Header == nil {
		first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
		return nil, cmp.Or(err, fmt.Errorf("it has no column named %s; it starts with %.100q", required[0], first))
	}
	for _, name := range t.Header {
		if _, err := t.Column(name); err != nil {
			return nil, err
		}
	}
	return t, t.fitRowsTo(len(t.Header))
}

// plainHeading removes the # before a header that is written as a comment, as MNE's is.
func plainHeading(cell string) string { return strings.TrimSpace(strings.TrimPrefix(cell, "#")) }

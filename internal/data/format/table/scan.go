package table

// Reading a long file a row at a time.

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// Head returns the whole lines among a file's first bytes, as UTF-8.
func Head(file *io.SectionReader) (string, error) {
	const mostBytes = 1 << 18
	data, err := io.ReadAll(io.LimitReader(decoded(file), mostBytes))
	if err != nil {
		return "", err
	}
	if len(data) == mostBytes {
		data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	}
	return checkedText(data)
}

func decoded(file *io.SectionReader) io.Reader {
	return transform.NewReader(io.NewSectionReader(file, 0, file.Size()), format.TextDecoder(false))
}

// SeparatorOf returns what separates the cells of some lines: a tab, a semicolon, a comma or else spaces.
func SeparatorOf(text string) rune { return separatorOf(lastLines(strings.Split(text, "\n")), true) }

// Scan calls use with every row that is not empty, and its line from 1. Unlike Read it keeps titles, comments and ragged rows.
// The cells last only until use returns.
func Scan(file *io.SectionReader, separator rune, use func(line int, cells []string) error) error {
	const longestLine = 1 << 20
	lines := bufio.NewScanner(decoded(file))
	lines.Buffer(make([]byte, 1<<16), longestLine)
	lines.Split(splitLines)
	var cells []string
	for line := 1; lines.Scan(); line++ {
		// A stray quote is only text here. Lazy quotes need an even count, or the open one would swallow the later cells.
		text := lines.Text()
		cells, _ = appendCells(cells[:0], text, separator, strings.Count(text, `"`)%2 == 0)
		if !isContent(cells) {
			continue
		}
		if err := use(line, cells); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %d MB; give a sample to each row, and a channel to each column", longestLine>>20)
	}
	return lines.Err()
}

// splitLines is bufio.ScanLines, for which a lone \r ends a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// ReadLines reads a table whose header has a certain column, with a row to each line. It may have no rows.
func ReadLines(file *io.SectionReader, required ...string) (*Table, error) {
	const mostBytes = 256 << 20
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

// plainHeading leaves out the sign before a header that is a comment, as MNE's is.
func plainHeading(cell string) string { return strings.TrimSpace(strings.TrimPrefix(cell, "#")) }

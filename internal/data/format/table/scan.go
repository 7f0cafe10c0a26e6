package table

// This file reads a long table one row at a time.

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// Head returns the whole lines among a file's first bytes, as UTF-8.
func Head(file *io.SectionReader) (string, error) {
	const mostBytes = 1 << 18 // It holds a preamble and a hundred rows of a few hundred channels, which show the layout.
	data, err := io.ReadAll(io.LimitReader(format.TextReader(file), mostBytes))
	if err != nil {
		return "", err
	}
	if len(data) == mostBytes {
		data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	}
	return checkedText(data)
}

// SeparatorOf returns what separates the cells of some lines: a tab, a semicolon, a comma or else spaces.
func SeparatorOf(text string) rune { return separatorOf(lastLines(strings.Split(text, "\n")), true) }

// Scan calls use with every row that is not empty, and its line from 1. Unlike Read it keeps titles, comments and ragged rows.
// The cells last only until use returns.
func Scan(file *io.SectionReader, separator rune, use func(line int, cells []string) error) error {
	const longestLine = 1 << 20
	lines := bufio.NewScanner(format.TextReader(file))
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

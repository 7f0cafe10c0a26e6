package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
)

// printable replaces control characters with spaces, so that text from a file cannot send escape codes to the
// terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text)
}

func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, printable(fmt.Sprintf(format, args...)))
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable prints a table with its columns aligned.
func (a *app) printTable(t page.Table) {
	oneLine := func(cell string) string { return strings.ReplaceAll(printable(cell), "\n", " ") }
	w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range slices.Concat([][]string{t.Header}, t.Rows) {
		if len(row) > 0 {
			fmt.Fprintln(w, "  "+strings.Join(lists.Map(row, oneLine), "\t"))
		}
	}
	_ = w.Flush() // stdout is a checkedWriter, which keeps the error.
}

// printRows prints a table that has no header.
func (a *app) printRows(rows [][]string) { a.printTable(page.Table{Rows: rows}) }

// listed joins items with commas. It only counts those beyond the first 40, which fill a few lines already.
func listed[T any](items []T) string {
	const most = 40
	words := lists.Map(items[:min(len(items), most)], func(item T) string { return fmt.Sprint(item) })
	if len(items) > most {
		words = append(words, fmt.Sprintf("and %d more", len(items)-most))
	}
	return lists.Either(len(items) == 0, "none", strings.Join(words, ", "))
}

// A checkedWriter keeps its first error, so that printing need not stop the work that follows it.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	count, err := w.Writer.Write(data)
	w.err = err
	return count, err
}

// outcome combines a command's error with w's. A closed pipe, as after `| head`, is not an error.
func (w *checkedWriter) outcome(err error) error {
	switch {
	case err != nil && (w.err == nil || !errors.Is(err, w.err)):
		return err
	case w.err == nil || errors.Is(w.err, syscall.EPIPE):
		return nil
	}
	return fmt.Errorf("cannot write the output: %w", w.err)
}

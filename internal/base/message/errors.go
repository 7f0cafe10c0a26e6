// Package message builds what a user is told: errors about options and about data, one-time notices, and errors in
// place of panics.
//
// It may import only internal/base, and the root package for its error types.
package message

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// BadOption returns an OptionError for an option and its value. The value may be nil, and the message then omits it.
func BadOption(o option.Option, value any, format string, args ...any) error {
	e := &spdrmlr.OptionError{Option: o.Go, Reason: fmt.Sprintf(format, args...), Spelling: fmt.Sprint(o)}
	if value != nil && fmt.Sprint(value) != "" {
		e.Value = fmt.Sprint(value)
		e.Spelling = fmt.Sprint(o.Is(e.Value))
	}
	return e
}

// BadData returns a DataError about a whole file or set.
func BadData(source, format string, args ...any) error {
	return &spdrmlr.DataError{Source: source, Row: -1, Err: fmt.Errorf(format, args...)}
}

// Rows is a set of matrices that can name its source, and the position of each matrix in that source.
type Rows interface {
	Name() string
	Place(row int) int
	Where(row int) string
}

// BadRow returns a DataError about one matrix. The text follows the name of the matrix, as "is all zero" does.
func BadRow(rows Rows, row int, format string, args ...any) error {
	return &spdrmlr.DataError{Source: rows.Name(), Row: rows.Place(row), Err: fmt.Errorf(format, args...), Where: rows.Where(row)}
}

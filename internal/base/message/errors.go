// Package message is how the code speaks to a user: the two kinds of error that a user can mend, notices, and panics made errors.
//
// It may import only internal/base.
package message

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// BadOption returns an OptionError. value may be nil.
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

// Rows know where each of them came from.
type Rows interface {
	Name() string
	Place(row int) int
	Where(row int) string
}

// BadRow returns a DataError whose text goes on from the name of a matrix, as "is all zero" does.
func BadRow(rows Rows, row int, format string, args ...any) error {
	return &spdrmlr.DataError{Source: rows.Name(), Row: rows.Place(row), Err: fmt.Errorf(format, args...), Where: rows.Where(row)}
}

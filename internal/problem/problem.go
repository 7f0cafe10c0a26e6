// Package problem has the two kinds of error that a user can mend. Package dataset exports them.
package problem

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/internal/option"
)

// An OptionError is an option that is wrong by itself, beside another, or for the data at hand.
type OptionError struct {
	Option string // the field's name, such as "Options.Axes"
	Value  string // empty where it does not matter
	Reason string

	named option.Option
}

// Error names the option, its value and the remedy.
func (e *OptionError) Error() string {
	named := e.named
	if named.Go != e.Option { // A program has filled in the error itself.
		named.Phrase = option.Phrase{Go: e.Option}
	}
	if e.Value == "" {
		return fmt.Sprintf("%s: %s", named, e.Reason)
	}
	return fmt.Sprintf("%s: %s", named.Is(e.Value), e.Reason)
}

// Option returns an OptionError. value may be nil.
func Option(o option.Option, value any, format string, args ...any) error {
	e := &OptionError{Option: o.Go, Reason: fmt.Sprintf(format, args...), named: o}
	if value != nil {
		e.Value = fmt.Sprint(value)
	}
	return e
}

// A DataError is a file or a set that cannot be used as it is.
type DataError struct {
	Source string // the file
	Row    int    // the matrix's place in it, from 0, or −1 for an error of the whole
	Err    error

	where string
}

// Error names the file, the matrix if there is one, and the remedy.
func (e *DataError) Error() string {
	if e.where == "" {
		return e.Source + ": " + e.Err.Error()
	}
	return e.where + " " + e.Err.Error()
}

// Unwrap returns Err.
func (e *DataError) Unwrap() error { return e.Err }

// Data returns a DataError about a whole file or set.
func Data(source, format string, args ...any) error {
	return &DataError{Source: source, Row: -1, Err: fmt.Errorf(format, args...)}
}

// Rows know where each of them came from.
type Rows interface {
	Name() string
	Place(row int) int
	Where(row int) string
}

// Row returns a DataError whose text goes on from the name of a matrix, as "is all zero" does.
func Row(rows Rows, row int, format string, args ...any) error {
	return &DataError{Source: rows.Name(), Row: rows.Place(row), Err: fmt.Errorf(format, args...), where: rows.Where(row)}
}

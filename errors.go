package spdrmlr

import (
	"cmp"
	"strings"
)

// An OptionError is an option that is wrong by itself, beside another, or for the data at hand. Find it with errors.As.
type OptionError struct {
	Option string // the field's name, such as "Options.Axes"
	Value  string // empty where it does not matter
	Reason string // with the remedy
	// Spelling is the option and its value as the user wrote them, such as "--axes Ntc". It may be empty.
	Spelling string
}

// Error names the option, its value and the remedy.
func (e *OptionError) Error() string {
	return cmp.Or(e.Spelling, strings.TrimSpace(e.Option+" "+e.Value)) + ": " + e.Reason
}

// A DataError is a file or a set that cannot be used as it is. Find it with errors.As.
type DataError struct {
	Source string // the file
	Row    int    // the matrix's place in it, from 0, or −1 for an error of the whole
	Err    error
	// Where names the file and the matrix in words, for an error of one matrix.
	Where string
}

// Error names the file, the matrix if there is one, and the remedy.
func (e *DataError) Error() string {
	if e.Where == "" {
		return e.Source + ": " + e.Err.Error()
	}
	return e.Where + " " + e.Err.Error()
}

// Unwrap returns Err.
func (e *DataError) Unwrap() error { return e.Err }

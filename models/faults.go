package models

import (
	"encoding/json"
	"fmt"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// What makes a matrix bad. Use errors.Is to tell them apart.
var (
	ErrNotFinite  = stage.ErrNotFinite
	ErrZero       = stage.ErrZero
	ErrAsymmetric = dataset.ErrAsymmetric
	ErrIndefinite = stage.ErrIndefinite
)

// A Fault is a bad matrix.
type Fault struct {
	Row int // in the set that was given
	Err error
}

// Error names the file, the matrix and what is wrong with it.
func (f Fault) Error() string { return f.Err.Error() }

// Unwrap returns Err.
func (f Fault) Unwrap() error { return f.Err }

// MarshalJSON writes the text of Err.
func (f Fault) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"Row": f.Row, "Err": f.Error()})
}

// Faults are the bad matrices of a set, in order.
type Faults []Fault

// faultsOf takes an error or nil for each row from the first on.
func faultsOf(first int, errs []error) (faults Faults) {
	for row, err := range errs {
		if err != nil {
			faults = append(faults, Fault{first + row, err})
		}
	}
	return faults
}

// Refuse returns nil without faults, and otherwise the error that names the first and the remedy.
func (f Faults) Refuse() error {
	switch len(f) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%w; %s carries on without it", f[0], option.SkipBad)
	}
	return fmt.Errorf("%w; %d more are bad: %s lists them, and %s carries on without them",
		f[0], len(f)-1, option.Inspect, option.SkipBad)
}

// RefuseAmong is Refuse for a set of that many rows. It does not advise skipping when that would leave none.
//
// Deprecated: Only the command needs it. Use Refuse.
func (f Faults) RefuseAmong(rows int) error {
	switch {
	case len(f) == 0 || len(f) < rows:
		return f.Refuse()
	case rows == 1:
		return f[0]
	}
	return fmt.Errorf("%w. Every one of the %d matrices is bad", f[0], rows)
}

// Skipped returns the warnings that say the matrices were left out.
func (f Faults) Skipped() (warnings []string) {
	const listed = 5
	for _, fault := range f[:min(len(f), listed)] {
		warnings = append(warnings, "skipped: "+fault.Error())
	}
	if len(f) > listed {
		warnings = append(warnings, fmt.Sprintf("skipped %d more bad matrices, which %s lists", len(f)-listed, option.Inspect))
	}
	return warnings
}

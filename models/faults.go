package models

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// What makes a matrix bad. Use errors.Is to tell them apart.
var (
	ErrNotFinite  = errors.New("is not finite")
	ErrZero       = errors.New("is all zero")
	ErrAsymmetric = dataset.ErrAsymmetric
	ErrIndefinite = errors.New("is not positive semi-definite")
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

// Faults are the bad matrices of a set, in order.
type Faults []Fault

// Refuse returns nil without faults, and otherwise the error that names the first and the remedy.
func (f Faults) Refuse() error {
	switch len(f) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%w; --skip-bad carries on without it", f[0])
	}
	return fmt.Errorf("%w; %d more are bad: `spdrmlr inspect` lists them, and --skip-bad carries on without them", f[0], len(f)-1)
}

// Skipped returns the warnings that say the matrices were left out.
func (f Faults) Skipped() (warnings []string) {
	const listed = 5
	for _, fault := range f[:min(len(f), listed)] {
		warnings = append(warnings, "skipped: "+fault.Error())
	}
	if len(f) > listed {
		warnings = append(warnings, fmt.Sprintf("skipped %d more bad matrices, which `spdrmlr inspect` lists", len(f)-listed))
	}
	return warnings
}

// screen finds the faults that take no decomposition to see.
func (c Conditioning) screen(set *dataset.Set, row int) error {
	matrix, size := set.Matrices[row], 0.0
	for _, i := range c.Kept {
		for _, j := range c.Kept {
			size += math.Abs(matrix[i*c.Size+j]) * 0x1p-30 // no sum of finite entries overflows
		}
	}
	switch {
	case !ops.Finite(size):
		return fmt.Errorf("%s %w: %s", set.Where(row), ErrNotFinite, c.whereNotFinite(set, matrix))
	case size == 0:
		return fmt.Errorf("%s %w", set.Where(row), ErrZero)
	}
	return set.CheckSymmetric(row)
}

// whereNotFinite names the channels that have no values, or else the first entry.
func (c Conditioning) whereNotFinite(set *dataset.Set, matrix []float64) (where string) {
	var names, flags []string
	for _, i := range c.Kept {
		count := 0
		for _, j := range c.Kept {
			if value := matrix[i*c.Size+j]; !ops.Finite(value) {
				if count++; where == "" {
					where = fmt.Sprintf("entry (%d, %d) is %g", i, j, value)
				}
			}
		}
		if count >= max(2, len(c.Kept)-1) {
			names, flags = append(names, set.ChannelName(i)), append(flags, strconv.Itoa(i))
		}
	}
	if names == nil || 2*len(names) > len(c.Kept) {
		return where
	}
	return fmt.Sprintf("there are no values for %s, which --drop-channels %s removes", strings.Join(names, " and "), strings.Join(flags, ","))
}

const (
	// leastShrinkage is what any singular matrix calls for.
	leastShrinkage = 0.001
	// No rounding explains an eigenvalue this far below zero, relative to the largest.
	mostRounding = 0.05
)

// A spectrum is what a matrix's eigenvalues say of it, after scaling and before shrinkage.
type spectrum struct {
	rank       int
	lowest     float64 // λmin/λmax
	indefinite bool
	shrinkage  float64 // that it calls for
}

// diagnose takes the eigenvalues of a conditioned matrix whose entries have the relative precision epsilon.
func (c Conditioning) diagnose(shrunk []float64, epsilon float64) (s spectrum) {
	n := float64(len(shrunk))
	mean := floats.Sum(shrunk) / n
	unshrunk := func(value float64) float64 { return (value - c.Shrinkage*mean) / (1 - c.Shrinkage) }
	low, high := unshrunk(slices.Min(shrunk)), unshrunk(slices.Max(shrunk))
	s.lowest, s.indefinite = low/math.Abs(high), !(mean > 0 && low >= -min(8*n*epsilon, mostRounding)*high)
	for _, value := range shrunk {
		if unshrunk(value) > min(n*epsilon, mostRounding)*high {
			s.rank++
		}
	}
	if s.rank < len(shrunk) {
		s.shrinkage = min(max(leastShrinkage, -4*low/mean), 0.9) // enough to lift what rounding made negative
	}
	return s
}

// outgrows holds for a matrix that the conditioning's own shrinkage does not make safely positive.
func (s spectrum) outgrows(c Conditioning) bool { return s.shrinkage > 2*c.Shrinkage }

func (s spectrum) fault(set *dataset.Set, row int) error {
	switch {
	case !s.indefinite:
		return nil
	case math.IsNaN(s.lowest):
		return fmt.Errorf("%s %w once it is scaled as the training set was: check its units", set.Where(row), ErrNotFinite)
	}
	return fmt.Errorf("%s %w: its lowest eigenvalue is %.3g times its highest, so it is no covariance (was the diagonal zeroed, or were the entries transformed?)",
		set.Where(row), ErrIndefinite, s.lowest)
}

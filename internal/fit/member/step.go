package member

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// An Op names what a step does. Steps work on a signal Z, which has a row for each channel, and on a matrix X. At the start there is
// no Z, and X is the trial's own covariance. host.go and graph.go each say how an op is computed.
type Op string

// These ops take Z from the trial.
const (
	// Centred is the trial less each channel's own mean. Like the next, it lacks what lies outside the model's pass band.
	Centred Op = "centred"
	// Offsets is the trial less the training set's mean, so each channel keeps its offset.
	Offsets Op = "offsets"
	// Fourier is the real and imaginary parts of the tapered trial's Fourier coefficients in a Band.
	Fourier Op = "fourier"
)

// These ops change Z.
const (
	// Mix is Z ← Matrix · Z, plus the Weights as a bias for each row, if there are any.
	Mix Op = "mix"
	// Delay stacks Count copies of Z, each later than the last by Lag samples, and keeps one sample in every Stride.
	Delay Op = "delay"
	// Part keeps the stretch Index of Count equal ones.
	Part Op = "part"
	// Cosines replaces each row by its coefficients of the given Numbers in the DCT-II, times the Weights if there are any.
	Cosines Op = "cosines"
	// Prepend puts the rows of Matrix above Z.
	Prepend Op = "prepend"
	// Clock adds the first Count cosines below Z, as rows that tell the time.
	Clock Op = "clock"
	// Normalise divides Z by the mean amplitude of its rows.
	Normalise Op = "normalise"
	// Arcsinh and ReLU act on each entry.
	Arcsinh, ReLU Op = "asinh", "relu"
)

// These ops set or change X.
const (
	// Covariance is that of Z, by the Estimator if one is named.
	Covariance Op = "covariance"
	// Moment is Z Zᵀ over the number of columns, shrunk toward the identity as if that had Value columns for each row.
	Moment Op = "moment"
	// OAS applies oracle approximating shrinkage to X.
	OAS Op = "oas"
	// Shrink is X ← (1 − Value) X + Value tr(X)/n I, and Lift is X ← X + Value I.
	Shrink, Lift Op = "shrink", "lift"
	// Border is X ← [[X + Z Zᵀ, Z], [Zᵀ, I]].
	Border Op = "border"
)

// A Step is an op with its settings. A model's file keeps it as JSON. It must not change once it has run.
type Step struct {
	Op        Op          `json:"op"`
	Count     int         `json:"count,omitempty"`
	Index     int         `json:"index,omitempty"`
	Lag       int         `json:"lag,omitempty"`
	Stride    int         `json:"stride,omitempty"`
	Numbers   []int       `json:"numbers,omitempty"`
	Band      signal.Band `json:"band,omitzero"`
	Value     float64     `json:"value,omitempty"`
	Estimator string      `json:"estimator,omitempty"`
	Weights   []float64   `json:"weights,omitempty"`
	Matrix    [][]float64 `json:"matrix,omitempty"`
	// Samples is the length for which a Part or the Cosines are laid out, so that a shorter trial keeps its timing. With 0 they
	// stretch with the trial.
	Samples int `json:"samples,omitempty"`

	// factor caches the Matrix in one piece, or the cosines for the latest length.
	factor atomic.Pointer[linalg.Matrix[float64]]
}

// Steps make one matrix of a trial.
type Steps []*Step

// then returns a new list that goes on with more steps.
func (s Steps) then(more ...*Step) Steps { return slices.Concat(s, more) }

// columns returns how many columns the step leaves of that many. It is 0 where a trial is too short for the step: the matrix is then
// absent, and counts as no evidence.
func (s *Step) columns(before int) int {
	switch s.Op {
	case Delay:
		if left := before - (s.Count-1)*s.Lag; left > 1 {
			return (left-1)/max(1, s.Stride) + 1
		}
		return 0
	case Part:
		from, to := s.stretch(before)
		return to - from
	case Cosines:
		return len(s.Numbers)
	case Prepend:
		return min(before, len(s.Matrix[0]))
	}
	return before
}

// stretch returns where a Part lies. It is empty if the trial ends before the middle of it.
func (s *Step) stretch(columns int) (from, to int) {
	whole := lists.Either(s.Samples > 0, s.Samples, columns)
	from, to = s.Index*whole/s.Count, (s.Index+1)*whole/s.Count
	if 2*columns <= from+to {
		return 0, 0
	}
	return from, min(to, columns)
}

// waves returns the weighted Cosines for a signal of that many columns, a cosine to a row.
func (s *Step) waves(columns int) linalg.Matrix[float64] {
	if kept := s.factor.Load(); kept != nil && kept.Columns == columns {
		return *kept
	}
	waves := signal.Waves(s.Numbers, s.Weights, max(s.Samples, columns), columns)
	s.factor.Store(&waves)
	return waves
}

// momentShrinkage is slight, and the same for every trial of one length. OAS would shrink a narrow band's weak sources away.
func (s *Step) momentShrinkage(rows, columns int) float64 {
	return s.Value * float64(rows) / (s.Value*float64(rows) + float64(columns))
}

// mostRows bounds every count in a file, so that a damaged one cannot ask for all memory.
const mostRows = 4096

var errSteps = errors.New("the steps of a member do not fit together")

// size returns the side of the matrix that the steps make of a trial with that many channels, or why they make none.
func (s Steps) size(channels int) (side int, err error) {
	rows, columns, side := 0, 0, channels // The columns are 0 while they depend on the trial.
	for _, step := range s {
		if step == nil || step.Samples < 0 || step.Value < 0 || max(step.Count, step.Lag, rows) > mostRows {
			return 0, errSteps
		}
		fits := rows > 0
		switch step.Op {
		case Centred, Offsets:
			rows, columns, fits = channels, 0, true
		case Fourier:
			rows, columns, fits = channels, 0, 0 <= step.Band[0] && step.Band[0] < step.Band[1] && step.Band[1] < 1
		case Mix:
			fits = fits && step.width() == rows && (step.Weights == nil || len(step.Weights) == len(step.Matrix))
			rows = len(step.Matrix)
		case Delay:
			rows, columns, fits = rows*step.Count, 0, fits && min(step.Count, step.Lag) > 0
		case Part:
			if fits = fits && 0 <= step.Index && step.Index < step.Count; fits && columns > 0 {
				columns = step.columns(columns)
			}
		case Cosines:
			columns = len(step.Numbers)
			fits = fits && columns > 0 && slices.Min(step.Numbers) >= 0 && (step.Weights == nil || len(step.Weights) == columns)
		case Prepend:
			rows, columns, fits = rows+len(step.Matrix), 0, fits && step.width() > 0
		case Clock:
			rows, fits = rows+step.Count, fits && step.Count > 0
		case Normalise, Arcsinh, ReLU:
		case Covariance, Moment:
			side = rows
		case OAS, Shrink, Lift:
			fits = step.Value <= 1
		case Border:
			side, fits = side+columns, rows == side && columns > 0
		default:
			return 0, fmt.Errorf("a member has the unknown step %q", step.Op)
		}
		if !fits {
			return 0, errSteps
		}
	}
	return side, nil
}

// width is the length of the Matrix's rows, or 0 if they have none in common.
func (s *Step) width() int {
	if lengths := lists.Distinct(lists.Map(s.Matrix, func(row []float64) int { return len(row) })); len(lengths) == 1 {
		return lengths[0]
	}
	return 0
}

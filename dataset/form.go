package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A form is how an array holds its matrices.
type form struct {
	n         int  // before a complex matrix is doubled
	itemsLast bool // the last axis counts the items, not the first
	samples   int  // of each trial; 0 for matrices
	estimator Estimator
	triangle  *triangle
}

const axisHint = "check the order of the axes: give --axes Nnn or nnN for matrices, or Nct or ctN for trials of channels by time"

// takeMatrices fills the set from a whole array.
func (r *reading) takeMatrices(a array) error {
	f, err := r.chooseForm(a, a.dims)
	if err != nil {
		return err
	}
	if err := r.describe(f, a); err != nil {
		return err
	}
	if f.samples > 0 || f.triangle != nil || f.itemsLast || r.complex {
		if err := r.budget.spend(count(a.dims) / float64(f.itemSize()) * float64(8*r.set.Size*r.set.Size)); err != nil {
			return err
		}
	}
	r.set.Matrices = f.matrices(a)
	return nil
}

// chooseForm interprets an array of the given shape, of which a may be just the first items.
func (r *reading) chooseForm(a array, dims []int) (form, error) {
	trials := r.Axes == "Nct" || r.Axes == "ctN"
	switch {
	case a.real == nil:
		return form{}, errors.New("it holds text or objects, not numbers; " + saveAsArrays)
	case len(dims) == 0 || len(dims) > 3:
		return form{}, fmt.Errorf("the shape %s is not matrices (N, n, n), trials (N, channels, time) or rows (N, values)", shapeText(dims))
	case len(dims) == 3 && r.Layout != "":
		return form{}, fmt.Errorf("--layout is for triangles in rows, but the shape is %s", shapeText(dims))
	case len(dims) == 3:
		return r.stackForm(a, dims)
	case len(dims) == 2 && trials:
		return r.trialForm(dims[0], dims[1], false), nil
	case r.Layout != "":
		return r.triangleForm(dims[len(dims)-1])
	case len(dims) == 2 && dims[0] == dims[1] && a.symmetricShare(dims[0], false) > 0:
		return form{n: dims[0]}, nil
	}
	width := dims[len(dims)-1]
	if n := int(math.Sqrt(float64(width))); n*n == width && a.symmetricShare(n, false) >= 0.5 {
		return form{n: n}, nil
	}
	if len(dims) == 2 && dims[0] == dims[1] {
		return form{}, fmt.Errorf("matrix 0, of shape %s, is not symmetric; %s. If each row is a triangle, %s", shapeText(dims), axisHint, layoutChoices)
	}
	return form{}, fmt.Errorf("rows of %d values are not symmetric n×n matrices. If they are triangles, whose order is never guessed, %s. "+
		"If not, look for a missing or extra column", width, layoutChoices)
}

func (r *reading) stackForm(a array, dims []int) (form, error) {
	first, last := dims[1] == dims[2], dims[0] == dims[1]
	switch {
	case r.Axes == "Nct":
		return r.trialForm(dims[1], dims[2], false), nil
	case r.Axes == "ctN":
		return r.trialForm(dims[0], dims[1], true), nil
	case r.Axes == "Nnn" && first, r.Axes == "nnN" && last:
		return form{n: dims[1], itemsLast: r.Axes == "nnN"}, nil
	case r.Axes != "":
		return form{}, fmt.Errorf("--axes %s does not fit the shape %s", r.Axes, shapeText(dims))
	}
	var asFirst, asLast float64
	if first {
		asFirst = a.symmetricShare(dims[1], false)
	}
	if last {
		asLast = a.symmetricShare(dims[1], true)
	}
	switch {
	case asFirst > 0 && asFirst == asLast && dims[0] > 1:
		return form{}, fmt.Errorf("the shape %s is symmetric both ways; give --axes Nnn if the first axis counts the matrices, or --axes nnN if the last does", shapeText(dims))
	case asFirst > 0 || asLast > 0:
		return form{n: dims[1], itemsLast: asLast > asFirst}, nil
	case first || last && r.Estimator == "":
		return form{}, fmt.Errorf("in the shape %s, matrix 0 is not symmetric, and nor is any other; %s", shapeText(dims), axisHint)
	}
	return r.trialForm(dims[1], dims[2], false), nil
}

func (r *reading) trialForm(channels, samples int, itemsLast bool) form {
	return form{n: channels, itemsLast: itemsLast, samples: samples, estimator: r.Estimator.forTrial(channels, samples)}
}

// symmetricShare is the share of the array's first n×n matrices that are symmetric, or Hermitian.
func (a array) symmetricShare(n int, itemsLast bool) float64 {
	total := len(a.real) / (n * n)
	items, symmetric := min(total, sampleItems), 0
	for k := range items {
		at := func(i, j int) int { return (k*n+i)*n + j }
		if itemsLast {
			at = func(i, j int) int { return (i*n+j)*total + k }
		}
		if _, _, found := a.asymmetry(n, at); !found {
			symmetric++
		}
	}
	return float64(symmetric) / float64(items)
}

func (a array) asymmetry(n int, at func(i, j int) int) (row, column int, found bool) {
	tolerance := max(1e-5, 16*a.epsilon)
	for i := range n {
		for j := range i {
			gap := math.Abs(a.real[at(i, j)] - a.real[at(j, i)])
			if a.imag != nil {
				gap += math.Abs(a.imag[at(i, j)] + a.imag[at(j, i)])
			}
			if gap > 0 && gap > tolerance*math.Sqrt(math.Abs(a.real[at(i, i)]))*math.Sqrt(math.Abs(a.real[at(j, j)])) {
				return j, i, true
			}
		}
	}
	return 0, 0, false
}

// ErrAsymmetric is the error of CheckSymmetric.
var ErrAsymmetric = errors.New("is not symmetric")

// CheckSymmetric reports an entry of matrix i that differs from its mirror image by more than rounding.
func (s *Set) CheckSymmetric(i int) error {
	x, n := s.Matrices[i], s.Size
	if row, column, found := (array{real: x, epsilon: s.Epsilon}).asymmetry(n, func(i, j int) int { return i*n + j }); found {
		return fmt.Errorf("%s %w: entry (%d, %d) is %g but (%d, %d) is %g; %s", s.Where(i), ErrAsymmetric, row, column, x[row*n+column], column, row, x[column*n+row], axisHint)
	}
	return nil
}

// describe records the form in the set.
func (r *reading) describe(f form, a array) error {
	s := r.set
	s.Size, s.Epsilon, s.Estimator, r.complex = f.n, a.epsilon, f.estimator, a.imag != nil
	if r.complex {
		s.Size *= 2
		s.Warnings = append(s.Warnings, fmt.Sprintf("the %d×%[1]d matrices are complex: each A + iB becomes the real %d×%[2]d matrix [[A, −B], [B, A]]", f.n, s.Size))
	}
	if s.Size > MaxSize {
		return fmt.Errorf("the matrices would be %d×%[1]d, past the limit of %d; %s", s.Size, MaxSize, axisHint)
	}
	switch {
	case f.samples > 0:
		// Rounding in a signal enters its covariance squared.
		s.Epsilon = max(a.epsilon*a.epsilon, 4*epsilon64)
		s.note("trials of %d channels by %d samples, made into covariances by %s", f.n, f.samples, f.estimator)
		if f.samples <= f.n && r.Estimator == "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the trials have %d channels but only %d samples, so their covariances are estimated by OAS", f.n, f.samples))
		}
	case f.triangle != nil:
		s.note("each row is a triangle of a %d×%[1]d matrix, in the layout %s", f.n, f.triangle.layout)
	case f.itemsLast:
		s.note("the last axis counts the matrices")
	}
	return nil
}

func (f form) itemSize() int {
	switch {
	case f.triangle != nil:
		return f.triangle.length(f.n)
	case f.samples > 0:
		return f.n * f.samples
	}
	return f.n * f.n
}

func (f form) matrices(a array) (matrices [][]float64) {
	if f.itemsLast {
		a = a.permuted(2, 0, 1)
	}
	size := f.itemSize()
	for item := range slices.Chunk(a.real, size) {
		var imag []float64
		if a.imag != nil {
			imag = a.imag[len(matrices)*size:][:size]
		}
		switch {
		case f.samples > 0:
			item = covariance(item, imag, f.n, f.estimator)
		case f.triangle != nil:
			item = realForm(f.triangle.fill(item, f.n, 1), f.triangle.fill(imag, f.n, -1), f.n)
		default:
			item = realForm(item, imag, f.n)
		}
		matrices = append(matrices, item)
	}
	return matrices
}

// realForm returns [[A, −B], [B, A]], the real matrix that acts as A + iB does, or A when there is no B.
func realForm(a, b []float64, n int) []float64 {
	if b == nil {
		return a
	}
	x := make([]float64, 4*n*n)
	for i := range n {
		for j := range n {
			top, bottom := i*2*n+j, (n+i)*2*n+j
			x[top], x[top+n], x[bottom], x[bottom+n] = a[i*n+j], -b[i*n+j], b[i*n+j], a[i*n+j]
		}
	}
	return x
}

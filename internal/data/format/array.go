// Package format has what the readers of all file formats share: the array that they decode to, and the memory
// that they may take. Each format is a package below this one, and none knows what its arrays mean.
//
// It may import internal/data, internal/compute and internal/base.
package format

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// The relative precision of each floating-point type.
const (
	Epsilon16 = 0x1p-10
	Epsilon32 = 0x1p-23
	Epsilon64 = 0x1p-52
)

// MaxAxes is the most that an array may have, as in NumPy.
const MaxAxes = 32

// An Array is numbers, text or both, in row-major order.
type Array struct {
	Dims       []int
	Real, Imag []float64
	Text       []string
	// Epsilon is the relative precision of the numbers as they were stored.
	Epsilon float64
	// Items stands in for the numbers of a list of arrays that differ in shape. Dims is then just their count.
	Items []Array
}

// Count is the number of elements in a shape. It is a float so that a header's claim cannot overflow it.
func Count(dims []int) float64 {
	product := 1.0
	for _, dim := range dims {
		product *= float64(dim)
	}
	return product
}

// Shape writes dimensions as NumPy does.
func Shape(dims []int) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ") + ")"
}

// IsVector holds for the shapes (N), (N, 1) and (1, N).
func IsVector(dims []int) bool { return len(dims) == 0 || float64(slices.Max(dims)) == Count(dims) }

// Strides returns how far apart the neighbours along each axis are.
func Strides(dims []int) []int {
	strides, stride := make([]int, len(dims)), 1
	for axis, dim := range slices.Backward(dims) {
		strides[axis] = stride
		stride *= dim
	}
	return strides
}

// Permuted returns the array with its axes in the given order.
func (a Array) Permuted(order ...int) Array {
	if slices.IsSorted(order) {
		return a
	}
	strides := lists.Pick(Strides(a.Dims), order)
	a.Dims = lists.Pick(a.Dims, order)
	a.Real = strided(a.Real, a.Dims, strides)
	a.Imag = strided(a.Imag, a.Dims, strides)
	a.Text = strided(a.Text, a.Dims, strides)
	return a
}

// FromColumnMajor reorders elements that were stored with the first axis changing fastest.
func (a Array) FromColumnMajor() Array {
	if IsVector(a.Dims) {
		return a
	}
	order := lists.Range(0, len(a.Dims))
	slices.Reverse(order)
	a.Dims = lists.Pick(a.Dims, order)
	return a.Permuted(order...)
}

func strided[T any](from []T, dims, strides []int) []T {
	if len(from) == 0 {
		return from
	}
	to := make([]T, 0, len(from))
	var walk func(axis, offset int)
	walk = func(axis, offset int) {
		for i := range dims[axis] {
			if axis == len(dims)-1 {
				to = append(to, from[offset+i*strides[axis]])
			} else {
				walk(axis+1, offset+i*strides[axis])
			}
		}
	}
	walk(0, 0)
	return to
}

// Words returns every element as text. NaN is the empty word.
func (a Array) Words() []string {
	if a.Text != nil {
		return a.Text
	}
	words := make([]string, len(a.Real))
	for i, value := range a.Real {
		words[i] = Word(value, a.Epsilon)
	}
	return words
}

// Word writes a number with no more digits than its precision has, and a whole one with no point or exponent.
func Word(value, epsilon float64) string {
	value += 0 // which turns −0 into 0
	switch {
	case math.IsNaN(value):
		return ""
	case value == math.Trunc(value) && math.Abs(value) < 1e21:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case epsilon > Epsilon64:
		return strconv.FormatFloat(value, 'g', -1, 32)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

const epsilon64 = 0x1p-52

// An array is what every format decodes to: numbers, text or both, in row-major order.
type array struct {
	dims       []int
	real, imag []float64
	text       []string
	epsilon    float64
}

// count is the number of elements, as a float so that it cannot overflow.
func count(dims []int) float64 {
	product := 1.0
	for _, dim := range dims {
		product *= float64(dim)
	}
	return product
}

func shapeText(dims []int) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ") + ")"
}

// isVector holds for (N), (N, 1) and (1, N).
func isVector(dims []int) bool { return len(dims) == 0 || float64(slices.Max(dims)) == count(dims) }

// permuted returns the array with its axes in the given order.
func (a array) permuted(order ...int) array {
	strides := make([]int, len(a.dims))
	for axis, stride := len(a.dims)-1, 1; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*a.dims[axis]
	}
	a.dims, strides = lists.Pick(a.dims, order), lists.Pick(strides, order)
	a.real, a.imag, a.text = strided(a.real, a.dims, strides), strided(a.imag, a.dims, strides), strided(a.text, a.dims, strides)
	return a
}

// fromColumnMajor reorders elements that were stored with the first axis changing fastest.
func (a array) fromColumnMajor() array {
	if isVector(a.dims) {
		return a
	}
	order := lists.Range(0, len(a.dims))
	a.dims = slices.Clone(a.dims)
	slices.Reverse(order)
	slices.Reverse(a.dims)
	return a.permuted(order...)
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

// A numberType is a binary number: its kind is NumPy's f, i, u or b.
type numberType struct {
	kind  byte
	bytes int
	order binary.ByteOrder
}

func (t numberType) valid() bool {
	return strings.IndexByte("fiub", t.kind) >= 0 && slices.Contains([]int{1, 2, 4, 8}, t.bytes) && (t.kind != 'f' || t.bytes > 1)
}

func (t numberType) epsilon() float64 {
	if t.kind != 'f' {
		return epsilon64
	}
	return map[int]float64{2: 0x1p-10, 4: 0x1p-23, 8: epsilon64}[t.bytes]
}

func (t numberType) bits(raw []byte) uint64 {
	switch t.bytes {
	case 1:
		return uint64(raw[0])
	case 2:
		return uint64(t.order.Uint16(raw))
	case 4:
		return uint64(t.order.Uint32(raw))
	}
	return t.order.Uint64(raw)
}

func (t numberType) signed(bits uint64) int64 {
	return int64(bits) << (64 - 8*t.bytes) >> (64 - 8*t.bytes)
}

// decode appends the numbers in raw to a. With exact, it keeps integers as text too: a float64 would round long ids.
func (t numberType) decode(a *array, raw []byte, exact bool) {
	for ; len(raw) >= t.bytes; raw = raw[t.bytes:] {
		bits := t.bits(raw)
		value := float64(bits)
		switch {
		case t.kind == 'f' && t.bytes == 8:
			value = math.Float64frombits(bits)
		case t.kind == 'f' && t.bytes == 4:
			value = float64(math.Float32frombits(uint32(bits)))
		case t.kind == 'f':
			value = float64(float16.Frombits(uint16(bits)).Float32())
		case t.kind == 'i':
			value = float64(t.signed(bits))
		}
		a.real = append(a.real, value)
		switch {
		case !exact:
		case t.kind == 'i':
			a.text = append(a.text, strconv.FormatInt(t.signed(bits), 10))
		case t.kind == 'u':
			a.text = append(a.text, strconv.FormatUint(bits, 10))
		case t.kind == 'b':
			a.text = append(a.text, [...]string{"False", "True"}[min(bits, 1)])
		}
	}
}

// words returns every element as text. NaN is the empty, missing word.
func (a array) words() []string {
	if a.text != nil {
		return a.text
	}
	words := make([]string, len(a.real))
	for i, value := range a.real {
		words[i] = numberWord(value, a.epsilon)
	}
	return words
}

func numberWord(value, epsilon float64) string {
	bits, format := 64, byte('g')
	if epsilon > epsilon64 {
		bits = 32
	}
	if value == math.Trunc(value) && math.Abs(value) < 1e21 {
		bits, format = 64, 'f'
	}
	if math.IsNaN(value) {
		return ""
	}
	return strconv.FormatFloat(value+0, format, -1, bits) // −0 + 0 is 0
}

package format

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// BFloat is the Kind of PyTorch's bfloat16, which is the upper half of a float32. NumPy has no such type.
const BFloat = 'B'

// A NumberType is how a number is stored in binary.
type NumberType struct {
	Kind  byte // NumPy's f, i, u or b, or else BFloat
	Bytes int
	Order binary.ByteOrder
}

// Valid reports whether the type is one of NumPy's that Decode reads.
func (t NumberType) Valid() bool {
	if t.Kind == 'f' {
		return slices.Contains([]int{2, 4, 8}, t.Bytes)
	}
	return strings.IndexByte("iub", t.Kind) >= 0 && slices.Contains([]int{1, 2, 4, 8}, t.Bytes)
}

// Epsilon is the type's relative precision. Integers are exact.
func (t NumberType) Epsilon() float64 {
	switch {
	case t.Kind == 'f' && t.Bytes == 2:
		return Epsilon16
	case t.Kind == 'f' && t.Bytes == 4:
		return Epsilon32
	}
	return Epsilon64
}

// Decode appends the numbers in raw to a. With asText it keeps integers as text too, since a float64 would round long ids.
func (t NumberType) Decode(a *Array, raw []byte, asText bool) {
	for ; len(raw) >= t.Bytes; raw = raw[t.Bytes:] {
		bits := t.bits(raw)
		a.Real = append(a.Real, t.value(bits))
		if asText && t.Kind != 'f' {
			a.Text = append(a.Text, t.text(bits))
		}
	}
}

// Floats returns the numbers in raw, or nil if there are none.
func (t NumberType) Floats(raw []byte) []float64 {
	a := Array{Real: slices.Grow([]float64(nil), len(raw)/t.Bytes)}
	t.Decode(&a, raw, false)
	return a.Real
}

// ReadAt returns count numbers from a byte offset on, or ErrTruncated if the file has fewer.
func (t NumberType) ReadAt(file io.ReaderAt, offset int64, count int) ([]float64, error) {
	numbers := t.Floats(BytesAt(file, offset, count*t.Bytes))
	if len(numbers) < count {
		return nil, ErrTruncated
	}
	return numbers, nil
}

func (t NumberType) bits(raw []byte) uint64 {
	switch t.Bytes {
	case 1:
		return uint64(raw[0])
	case 2:
		return uint64(t.Order.Uint16(raw))
	case 4:
		return uint64(t.Order.Uint32(raw))
	}
	return t.Order.Uint64(raw)
}

func (t NumberType) signed(bits uint64) int64 {
	unused := 64 - 8*t.Bytes
	return int64(bits) << unused >> unused
}

func (t NumberType) value(bits uint64) float64 {
	switch {
	case t.Kind == 'f' && t.Bytes == 8:
		return math.Float64frombits(bits)
	case t.Kind == 'f' && t.Bytes == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case t.Kind == 'f':
		return float64(float16.Frombits(uint16(bits)).Float32())
	case t.Kind == BFloat:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case t.Kind == 'i':
		return float64(t.signed(bits))
	}
	return float64(bits)
}

func (t NumberType) text(bits uint64) string {
	switch t.Kind {
	case 'i':
		return strconv.FormatInt(t.signed(bits), 10)
	case 'b':
		return Truth(bits != 0)
	}
	return strconv.FormatUint(bits, 10)
}

// Truth formats a boolean as Python does.
func Truth(value bool) string {
	return lists.Either(value, "True", "False")
}

// Package matlab reads MATLAB's level 5 format, which `save -v6` and `save -v7` write, after MathWorks' "MAT-File Format".
//
// It may import internal/data, internal/compute and internal/base.
package matlab

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// Magic starts every file of this format.
const Magic = "MATLAB 5"

const (
	headerBytes = 128
	maxNesting  = 32
)

// The classes of array. Those from double to uint64 are numeric.
const (
	mxCell   = 1
	mxStruct = 2
	mxChar   = 4
	mxDouble = 6
	mxSingle = 7
	mxUint64 = 15
	mxOpaque = 17
)

type reader struct {
	order  binary.ByteOrder
	budget *format.Budget
}

// A variable is an array, or a struct with a variable for each field.
type variable struct {
	name string
	format.Array
	class     uint32
	isComplex bool
	fields    []variable
	// unread says why there is no array. It is an error only for a variable that is asked for.
	unread error
}

// Variables lists a file's arrays. A struct's field has the key "struct.field".
func Variables(file *io.SectionReader, budget *format.Budget) (format.Container, error) {
	c := format.Container{Format: "MATLAB"}
	if err := budget.Spend(float64(file.Size())); err != nil {
		return c, err
	}
	data := make([]byte, file.Size())
	if _, err := io.ReadFull(file, data); err != nil || len(data) <= headerBytes {
		return c, format.ErrTruncated
	}
	r := reader{binary.LittleEndian, budget}
	if data[headerBytes-2] == 'M' {
		r.order = binary.BigEndian
	}
	for data = data[headerBytes:]; len(data) > 0; {
		v, err := r.variable(&data, 0)
		if err != nil {
			return c, err
		}
		c.Entries = v.appendEntries(c.Entries, "")
	}
	return c, nil
}

func (v variable) appendEntries(entries []format.Entry, prefix string) []format.Entry {
	for _, field := range v.fields {
		entries = field.appendEntries(entries, prefix+v.name+".")
	}
	if v.fields != nil || v.name == "" { // a nameless variable is MATLAB's own
		return entries
	}
	return append(entries, format.Entry{
		Key: prefix + v.name, Dims: v.Dims, Numeric: v.Real != nil, Ragged: v.Items != nil,
		Load: func() (format.Array, error) { return v.Array, v.unread },
	})
}

// variable takes the next variable off data.
func (r reader) variable(data *[]byte, depth int) (v variable, err error) {
	const bytesPerVariable = 256
	if depth > maxNesting {
		return v, fmt.Errorf("cells and structs nest deeper than %d; save the arrays by themselves", maxNesting)
	}
	if err := r.budget.Spend(bytesPerVariable); err != nil {
		return v, err
	}
	body, err := r.matrixElement(data, depth)
	if err != nil || len(body) == 0 {
		return variable{Array: format.Array{Dims: []int{0, 0}}}, err
	}
	if err := r.readDescription(&v, &body); err != nil {
		return v, err
	}
	switch {
	case v.class == mxCell:
		cells, err := r.nested(body, format.Count(v.Dims), depth)
		return joinCells(v.name, v.Dims, cells), err
	case v.class == mxStruct:
		err = r.readStruct(&v, body, depth)
	case v.class == mxChar || v.class >= mxDouble && v.class <= mxUint64:
		err = r.readNumbers(&v, body)
	default:
		v.unread = errors.New("sparse arrays, strings, categoricals and tables are not read; convert it with full, cellstr or table2array")
	}
	return v, err
}

// matrixElement takes the element of a variable off data. Only the outermost may be compressed.
func (r reader) matrixElement(data *[]byte, depth int) ([]byte, error) {
	kind, body, err := r.element(data)
	if err == nil && kind == miCompressed && depth == 0 {
		if body, err = r.inflate(body); err != nil {
			return nil, err
		}
		kind, body, err = r.element(&body)
	}
	if err != nil || kind != miMatrix {
		return nil, format.ErrTruncated
	}
	return body, nil
}

// readDescription reads the flags, dimensions and name that start every variable.
func (r reader) readDescription(v *variable, body *[]byte) error {
	const complexFlag = 0x800
	_, flags, err := r.element(body)
	if err != nil || len(flags) < 4 {
		return format.ErrTruncated
	}
	v.class = r.order.Uint32(flags) & 0xff
	v.isComplex = r.order.Uint32(flags)&complexFlag != 0
	if v.class != mxOpaque { // which has no dimensions
		_, dims, err := r.element(body)
		if err != nil || len(dims)%4 != 0 || len(dims) < 8 || len(dims) > 4*format.MaxAxes {
			return format.ErrTruncated
		}
		for dim := range slices.Chunk(dims, 4) {
			v.Dims = append(v.Dims, int(r.order.Uint32(dim)))
		}
	}
	_, name, err := r.element(body)
	v.name = string(name)
	return err
}

func (r reader) readNumbers(v *variable, body []byte) error {
	switch empty := format.Count(v.Dims) == 0; {
	case empty && v.class == mxChar:
		v.Dims, v.Text = []int{1}, []string{""}
		return nil
	case empty:
		v.unread = errors.New("the array is empty")
		return nil
	}
	a, err := r.numbers(&body, format.IsVector(v.Dims))
	if err == nil && v.isComplex {
		var imaginary format.Array
		imaginary, err = r.numbers(&body, false)
		a.Imag = imaginary.Real
	}
	if err != nil {
		return err
	}
	if float64(len(a.Real)) != format.Count(v.Dims) || v.isComplex && len(a.Imag) != len(a.Real) {
		return format.ErrTruncated
	}
	a.Dims, a.Epsilon = v.Dims, format.Epsilon64
	if v.class == mxSingle {
		a.Epsilon = format.Epsilon32
	}
	v.Array = a.FromColumnMajor()
	if v.class == mxChar {
		v.Array = charRows(v.Array)
	}
	return nil
}

// charRows makes a string of each row, less the spaces that pad it.
func charRows(codes format.Array) format.Array {
	rows := format.Array{Dims: codes.Dims[:1]}
	for row := range slices.Chunk(codes.Real, len(codes.Real)/codes.Dims[0]) {
		var units []uint16
		for _, code := range row {
			if code > 0xffff {
				units = utf16.AppendRune(units, rune(code))
			} else {
				units = append(units, uint16(code))
			}
		}
		rows.Text = append(rows.Text, strings.TrimRight(string(utf16.Decode(units)), " \x00"))
	}
	return rows
}

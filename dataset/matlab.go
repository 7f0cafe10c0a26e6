package dataset

// MATLAB's level 5 format, which `save -v6` and `save -v7` write, after MathWorks' "MAT-File Format".

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	matlabHeaderBytes = 128
	maxMatlabNesting  = 32

	// Types of stored data, beside the numbers.
	miMatrix, miCompressed, miUTF8 = 14, 15, 16
	// Classes of arrays. Those from double to uint64 are numeric.
	mxCell, mxStruct, mxChar, mxDouble, mxSingle, mxUint64 = 1, 2, 4, 6, 7, 15
	complexFlag                                            = 0x800
)

var matlabNumbers = map[uint32]numberType{
	1: {kind: 'i', bytes: 1}, 2: {kind: 'u', bytes: 1}, 3: {kind: 'i', bytes: 2}, 4: {kind: 'u', bytes: 2},
	5: {kind: 'i', bytes: 4}, 6: {kind: 'u', bytes: 4}, 7: {kind: 'f', bytes: 4}, 9: {kind: 'f', bytes: 8},
	12: {kind: 'i', bytes: 8}, 13: {kind: 'u', bytes: 8}, 17: {kind: 'u', bytes: 2}, 18: {kind: 'u', bytes: 4},
}

type matlabReader struct {
	order  binary.ByteOrder
	budget *budget
}

// A matlabValue is a variable. A struct has one for each field, and what cannot be read has a problem.
type matlabValue struct {
	name string
	array
	fields  []matlabValue
	problem error
}

func matlabEntries(file *io.SectionReader, b *budget) (container, error) {
	c := container{format: "MATLAB"}
	if err := b.spend(float64(file.Size())); err != nil {
		return c, err
	}
	data := make([]byte, file.Size())
	if _, err := io.ReadFull(file, data); err != nil || len(data) <= matlabHeaderBytes {
		return c, errTruncated
	}
	m := matlabReader{binary.LittleEndian, b}
	if data[matlabHeaderBytes-2] == 'M' {
		m.order = binary.BigEndian
	}
	for data = data[matlabHeaderBytes:]; len(data) > 0; {
		value, err := m.variable(&data, 0)
		if err != nil {
			return c, err
		}
		c.entries = value.appendEntries(c.entries, "")
	}
	return c, nil
}

func (v matlabValue) appendEntries(entries []entry, prefix string) []entry {
	for _, field := range v.fields {
		entries = field.appendEntries(entries, prefix+v.name+".")
	}
	if v.fields != nil || v.name == "" { // a nameless variable is MATLAB's own
		return entries
	}
	return append(entries, entry{prefix + v.name, v.dims, v.real != nil, func() (array, error) { return v.array, v.problem }})
}

// element takes the next tagged element off data.
func (m matlabReader) element(data *[]byte) (kind uint32, body []byte, err error) {
	if len(*data) < 8 {
		return 0, nil, errTruncated
	}
	kind, start, size := m.order.Uint32(*data), 8, int(m.order.Uint32((*data)[4:]))
	if kind>>16 != 0 { // up to four bytes share the tag's eight
		kind, start, size = kind&0xffff, 4, int(kind>>16)
	}
	end := start + size
	if end > len(*data) {
		return 0, nil, errTruncated
	}
	body = (*data)[start:end]
	if kind != miCompressed {
		end = (end + 7) &^ 7
	}
	if end > len(*data) {
		return 0, nil, errTruncated
	}
	*data = (*data)[end:]
	return kind, body, nil
}

func (m matlabReader) inflate(body []byte) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(body))
	tag := make([]byte, 8)
	if err == nil {
		_, err = io.ReadFull(r, tag)
	}
	size := int(m.order.Uint32(tag[4:]))
	if err != nil || size/maxInflation > len(body) {
		return nil, errTruncated
	}
	if err := m.budget.spend(float64(size)); err != nil {
		return nil, err
	}
	inflated := append(tag, make([]byte, size)...)
	if _, err := io.ReadFull(r, inflated[8:]); err != nil {
		return nil, errTruncated
	}
	if _, err := io.CopyN(io.Discard, r, 8); !errors.Is(err, io.EOF) { // the checksum is tested at the end
		return nil, errTruncated
	}
	return inflated, nil
}

func (m matlabReader) numbers(data *[]byte, exact bool) (a array, err error) {
	kind, body, err := m.element(data)
	if err != nil {
		return a, err
	}
	if err := m.budget.spend(float64(len(body)) * bytesPerNumber / float64(max(1, matlabNumbers[kind].bytes))); err != nil {
		return a, err
	}
	if kind == miUTF8 {
		for _, letter := range string(body) {
			a.real = append(a.real, float64(letter))
		}
		return a, nil
	}
	number, ok := matlabNumbers[kind]
	if !ok {
		return a, errTruncated
	}
	number.order, a.real = m.order, make([]float64, 0, len(body)/number.bytes)
	number.decode(&a, body, exact && number.bytes == 8)
	return a, nil
}

func (m matlabReader) variable(data *[]byte, depth int) (v matlabValue, err error) {
	if depth > maxMatlabNesting {
		return v, fmt.Errorf("cells and structs nest deeper than %d; save the arrays by themselves", maxMatlabNesting)
	}
	const bytesPerValue = 256
	if err := m.budget.spend(bytesPerValue); err != nil {
		return v, err
	}
	kind, body, err := m.element(data)
	switch {
	case err != nil:
		return v, err
	case kind == miCompressed && depth == 0:
		if body, err = m.inflate(body); err != nil {
			return v, err
		}
		kind, body, err = m.element(&body)
	}
	if err != nil || kind != miMatrix {
		return v, errTruncated
	}
	if len(body) == 0 {
		return matlabValue{array: array{dims: []int{0, 0}}}, nil
	}
	flags, err := m.describe(&v, &body)
	if err != nil {
		return v, err
	}
	switch class := flags & 0xff; {
	case class == mxCell || class == mxStruct:
		err = m.readNested(&v, body, class == mxStruct, depth)
	case class == mxChar || class >= mxDouble && class <= mxUint64:
		err = m.readNumbers(&v, body, flags)
	default:
		v.problem = errors.New("sparse arrays, strings, categoricals and tables are not read; convert it with full, cellstr or table2array")
	}
	return v, err
}

// describe reads the flags, dimensions and name that start every array.
func (m matlabReader) describe(v *matlabValue, body *[]byte) (flags uint32, err error) {
	const opaqueClass = 17 // it has no dimensions
	_, field, err := m.element(body)
	if err != nil || len(field) < 4 {
		return 0, errTruncated
	}
	if flags = m.order.Uint32(field); flags&0xff != opaqueClass {
		if _, field, err = m.element(body); err != nil || len(field)%4 != 0 || len(field) < 8 || len(field) > 4*maxAxes {
			return 0, errTruncated
		}
		for dim := range slices.Chunk(field, 4) {
			v.dims = append(v.dims, int(m.order.Uint32(dim)))
		}
	}
	_, field, err = m.element(body)
	v.name = string(field)
	return flags, err
}

func (m matlabReader) readNumbers(v *matlabValue, body []byte, flags uint32) error {
	if count(v.dims) == 0 {
		if v.problem = errors.New("the array is empty"); flags&0xff == mxChar {
			v.dims, v.text, v.problem = []int{1}, []string{""}, nil
		}
		return nil
	}
	a, err := m.numbers(&body, isVector(v.dims))
	if err == nil && flags&complexFlag != 0 {
		var imaginary array
		if imaginary, err = m.numbers(&body, false); err == nil && len(imaginary.real) != len(a.real) {
			err = errTruncated
		}
		a.imag = imaginary.real
	}
	if err != nil {
		return err
	}
	if float64(len(a.real)) != count(v.dims) {
		return errTruncated
	}
	if a.dims, a.epsilon = v.dims, epsilon64; flags&0xff == mxSingle {
		a.epsilon = 0x1p-23
	}
	if v.array = a.fromColumnMajor(); flags&0xff == mxChar {
		v.array = charRows(v.array)
	}
	return nil
}

// charRows makes a string of each row, less the spaces that pad it.
func charRows(codes array) array {
	rows := array{dims: codes.dims[:1]}
	for row := range slices.Chunk(codes.real, len(codes.real)/codes.dims[0]) {
		var units []uint16
		for _, code := range row {
			if code > 0xffff {
				units = utf16.AppendRune(units, rune(code))
			} else {
				units = append(units, uint16(code))
			}
		}
		rows.text = append(rows.text, strings.TrimRight(string(utf16.Decode(units)), " \x00"))
	}
	return rows
}

// readNested reads a cell array, or a struct array as one cell array to each field.
func (m matlabReader) readNested(v *matlabValue, body []byte, isStruct bool, depth int) error {
	names := []string{v.name}
	if isStruct {
		_, width, err1 := m.element(&body)
		_, packed, err2 := m.element(&body)
		if err1 != nil || err2 != nil || len(width) != 4 {
			return errTruncated
		}
		names = nil
		for field := range slices.Chunk(packed, max(1, int(m.order.Uint32(width)))) {
			name, _, _ := strings.Cut(string(field), "\x00")
			names = append(names, name)
		}
	}
	total := count(v.dims) * float64(len(names))
	if 8*total > float64(len(body)) {
		return errTruncated
	}
	cells := make([][]matlabValue, len(names))
	for i := range int(total) {
		cell, err := m.variable(&body, depth+1)
		if err != nil {
			return err
		}
		cells[i%len(names)] = append(cells[i%len(names)], cell)
	}
	if !isStruct {
		*v = stackCells(v.name, v.dims, cells[0])
		return nil
	}
	for i, name := range names {
		field := stackCells(name, v.dims, cells[i])
		if len(cells[i]) == 1 {
			field = cells[i][0]
			field.name = name
		}
		v.fields = append(v.fields, field)
	}
	return nil
}

// stackCells joins cells of one shape along a new first axis.
func stackCells(name string, dims []int, cells []matlabValue) matlabValue {
	uneven := matlabValue{name: name, array: array{dims: dims},
		problem: errors.New("a cell array must be a row or column of strings, of numbers, or of arrays of one size")}
	if len(cells) == 0 || !isVector(dims) {
		return uneven
	}
	first := cells[0]
	stack := array{dims: append([]int{len(cells)}, first.dims...), epsilon: first.epsilon}
	if count(first.dims) == 1 {
		stack.dims = stack.dims[:1]
	}
	for _, cell := range cells {
		if cell.problem != nil || cell.fields != nil || !slices.Equal(cell.dims, first.dims) || count(cell.dims) == 0 || (cell.real == nil) != (first.real == nil) {
			return uneven
		}
		if cell.imag != nil { // MATLAB stores a cell as real when it can
			stack.imag = append(append(stack.imag, make([]float64, len(stack.real)-len(stack.imag))...), cell.imag...)
		}
		if stack.real = append(stack.real, cell.real...); count(cell.dims) == 1 || cell.real == nil {
			stack.text = append(stack.text, cell.words()...)
		}
	}
	if stack.imag != nil {
		stack.imag = append(stack.imag, make([]float64, len(stack.real)-len(stack.imag))...)
	}
	return matlabValue{name: name, array: stack}
}

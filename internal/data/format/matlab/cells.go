package matlab

import (
	"errors"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// nested reads the variables that make up the body of a cell array or a struct.
func (r reader) nested(body []byte, count float64, depth int) ([]variable, error) {
	if tagBytes*count > float64(len(body)) {
		return nil, format.ErrTruncated
	}
	var all []variable
	for range int(count) {
		v, err := r.variable(&body, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// readStruct reads each field of a struct array as a cell array.
func (r reader) readStruct(v *variable, body []byte, depth int) error {
	names, err := r.fieldNames(&body)
	if err != nil {
		return err
	}
	values, err := r.nested(body, format.Count(v.Dims)*float64(len(names)), depth)
	if err != nil {
		return err
	}
	for i, name := range names {
		var cells []variable
		for at := i; at < len(values); at += len(names) {
			cells = append(cells, values[at])
		}
		if len(cells) == 1 {
			cells[0].name = name
			v.fields = append(v.fields, cells[0])
		} else {
			v.fields = append(v.fields, joinCells(name, v.Dims, cells))
		}
	}
	return nil
}

func (r reader) fieldNames(body *[]byte) (names []string, err error) {
	_, width, err := r.element(body)
	if err != nil || len(width) != 4 {
		return nil, format.ErrTruncated
	}
	_, packed, err := r.element(body)
	for field := range slices.Chunk(packed, max(1, int(r.order.Uint32(width)))) {
		name, _, _ := strings.Cut(string(field), "\x00")
		names = append(names, name)
	}
	return names, err
}

// joinCells makes one array of a row or column of cells: a stack if they have one shape, and otherwise a list of Items.
func joinCells(name string, dims []int, cells []variable) variable {
	joined := variable{name: name, Array: format.Array{Dims: dims}}
	every := func(holds func(variable) bool) bool {
		return len(cells) > 0 && format.IsVector(dims) && !slices.ContainsFunc(cells, func(cell variable) bool { return !holds(cell) })
	}
	switch {
	case every(func(cell variable) bool { return cell.isLike(cells[0]) }):
		joined.Array = stack(cells)
	case every(func(cell variable) bool {
		return cell.Real != nil && len(cell.Dims) == 2 && !format.IsVector(cell.Dims)
	}):
		joined.Dims = []int{len(cells)}
		for _, cell := range cells {
			joined.Items = append(joined.Items, cell.Array)
		}
	default:
		joined.unread = errors.New("a cell array must be a row or column of strings, of numbers, of matrices or of series")
	}
	return joined
}

// isLike holds for an array of the other's shape and kind.
func (v variable) isLike(other variable) bool {
	isArray := v.Real != nil || v.Text != nil
	return isArray && slices.Equal(v.Dims, other.Dims) && (v.Real == nil) == (other.Real == nil)
}

// stack joins cells of one shape along a new first axis.
func stack(cells []variable) format.Array {
	first := cells[0]
	scalars := format.Count(first.Dims) == 1
	// MATLAB stores a cell as real when it can.
	anyComplex := slices.ContainsFunc(cells, func(cell variable) bool { return cell.Imag != nil })
	a := format.Array{Dims: []int{len(cells)}}
	if !scalars {
		a.Dims = append(a.Dims, first.Dims...)
	}
	for _, cell := range cells {
		a.Real, a.Epsilon = append(a.Real, cell.Real...), max(a.Epsilon, cell.Epsilon)
		if anyComplex && cell.Imag == nil {
			cell.Imag = make([]float64, len(cell.Real))
		}
		a.Imag = append(a.Imag, cell.Imag...)
		if scalars || cell.Real == nil {
			a.Text = append(a.Text, cell.Words()...)
		}
	}
	return a
}

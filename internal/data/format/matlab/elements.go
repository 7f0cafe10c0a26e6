package matlab

// The tagged elements that a file is made of.

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

const tagBytes = 8

// The types of element that are not numbers.
const (
	miMatrix     = 14
	miCompressed = 15
	miUTF8       = 16
)

var numberTypes = map[uint32]format.NumberType{
	1: {Kind: 'i', Bytes: 1}, 2: {Kind: 'u', Bytes: 1}, 3: {Kind: 'i', Bytes: 2}, 4: {Kind: 'u', Bytes: 2},
	5: {Kind: 'i', Bytes: 4}, 6: {Kind: 'u', Bytes: 4}, 7: {Kind: 'f', Bytes: 4}, 9: {Kind: 'f', Bytes: 8},
	12: {Kind: 'i', Bytes: 8}, 13: {Kind: 'u', Bytes: 8}, 17: {Kind: 'u', Bytes: 2}, 18: {Kind: 'u', Bytes: 4},
}

// element takes the next element off data.
func (r reader) element(data *[]byte) (kind uint32, body []byte, err error) {
	if len(*data) < tagBytes {
		return 0, nil, format.ErrTruncated
	}
	kind = r.order.Uint32(*data)
	start, size := tagBytes, int(r.order.Uint32((*data)[4:]))
	if kind>>16 != 0 { // a body of up to four bytes lies inside the tag
		kind, start, size = kind&0xffff, 4, int(kind>>16)
	}
	next := start + size
	if kind != miCompressed {
		next = (next + 7) &^ 7
	}
	if next > len(*data) {
		return 0, nil, format.ErrTruncated
	}
	body = (*data)[start : start+size]
	*data = (*data)[next:]
	return kind, body, nil
}

// inflate returns the one element that a compressed one holds, with its tag.
func (r reader) inflate(body []byte) ([]byte, error) {
	stream, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, format.ErrTruncated
	}
	tag := make([]byte, tagBytes)
	if _, err := io.ReadFull(stream, tag); err != nil {
		return nil, format.ErrTruncated
	}
	size := int(r.order.Uint32(tag[4:]))
	if size/format.MaxInflation > len(body) {
		return nil, format.ErrTruncated
	}
	if err := r.budget.Spend(float64(size)); err != nil {
		return nil, err
	}
	inflated := append(tag, make([]byte, size)...)
	if _, err := io.ReadFull(stream, inflated[tagBytes:]); err != nil {
		return nil, format.ErrTruncated
	}
	if _, err := io.CopyN(io.Discard, stream, tagBytes); !errors.Is(err, io.EOF) { // the checksum is tested at the end
		return nil, format.ErrTruncated
	}
	return inflated, nil
}

// numbers takes an element of numbers or of letters' codes off data. With asText, 64-bit integers are kept as text too.
func (r reader) numbers(data *[]byte, asText bool) (a format.Array, err error) {
	kind, body, err := r.element(data)
	if err != nil {
		return a, err
	}
	number, isNumber := numberTypes[kind]
	if err := r.budget.Spend(8 * float64(len(body)/max(1, number.Bytes))); err != nil {
		return a, err
	}
	switch {
	case kind == miUTF8:
		for _, letter := range string(body) {
			a.Real = append(a.Real, float64(letter))
		}
	case isNumber:
		number.Order = r.order
		a.Real = make([]float64, 0, len(body)/number.Bytes)
		number.Decode(&a, body, asText && number.Bytes == 8)
	default:
		return a, format.ErrTruncated
	}
	return a, nil
}

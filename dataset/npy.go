package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/nlpodyssey/gopickle/types"

	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/unpickle"
)

const (
	npyMagic     = "\x93NUMPY"
	saveAsArrays = "save plain arrays instead, with np.savez(file, X=np.stack(X).astype(float), y=np.asarray(y).astype(str))"
	maxAxes      = 32
	// Memory for one element besides its bytes in the file: a float64, or a string's header and digits.
	bytesPerNumber, bytesPerWord = 8, 40
)

var errTruncated = errors.New("the file is truncated or damaged; copy or export it again")

// An npyHeader is what npyio reads of a header, checked against the size of the file.
// The elements are decoded here, since npyio neither reorders Fortran data nor notices a short file.
type npyHeader struct {
	dims           []int
	fortran        bool
	element        numberType // its kind may also be c (complex), U and S (text) or O (pickled)
	start, payload int64      // where the elements begin, and how many bytes follow
}

func readNpyHeader(r io.Reader, size int64) (h npyHeader, err error) {
	prefix := make([]byte, 12) // magic, version, and the header's length, in two bytes or four
	if _, err := io.ReadFull(r, prefix); err != nil || !bytes.HasPrefix(prefix, []byte(npyMagic)) {
		return h, errTruncated
	}
	h.start = 10 + int64(binary.LittleEndian.Uint16(prefix[8:]))
	if prefix[6] > 1 {
		h.start = 12 + int64(binary.LittleEndian.Uint32(prefix[8:]))
	}
	if prefix[6] == 3 { // format 3 is format 2 with UTF-8 field names
		prefix[6] = 2
	}
	if h.payload = size - h.start; h.payload < 0 || h.start < 16 || h.start > 1<<20 {
		return h, errTruncated
	}
	header, err := parseNpyHeader(io.MultiReader(bytes.NewReader(prefix), r))
	if err != nil || len(header.Descr.Shape) > maxAxes || slices.ContainsFunc(header.Descr.Shape, func(dim int) bool { return dim < 0 }) {
		return h, errTruncated
	}
	h.dims, h.fortran = header.Descr.Shape, header.Descr.Fortran
	if h.element, err = npyElement(strings.Trim(header.Descr.Type, `'"`)); err != nil {
		return h, err
	}
	if claimed := count(h.dims) * float64(h.element.bytes); claimed > float64(h.payload) {
		return h, fmt.Errorf("the header claims the shape %s, or %.0f bytes, but %d follow: %w", shapeText(h.dims), claimed, h.payload, errTruncated)
	}
	return h, nil
}

func parseNpyHeader(r io.Reader) (header npy.Header, err error) {
	defer guard.Catch(&err)
	reader, err := npy.NewReader(r)
	if err != nil {
		return header, err
	}
	return reader.Header, nil
}

func npyElement(descr string) (numberType, error) {
	t := numberType{order: binary.LittleEndian}
	if strings.HasPrefix(descr, ">") {
		t.order = binary.BigEndian
	}
	if code := strings.TrimLeft(descr, "<>|="); code != "" {
		t.kind = code[0]
		size, _ := strconv.ParseUint(code[1:], 10, 24)
		t.bytes = int(size)
	}
	switch {
	case t.kind == 'O':
		t.bytes = 1 // the least that a pickle spends on an element
	case t.kind == 'U' && t.bytes > 0:
		t.bytes *= 4
	case t.kind == 'S' && t.bytes > 0, t.kind == 'c' && (t.bytes == 8 || t.bytes == 16), t.valid():
	default:
		return t, fmt.Errorf("the dtype %.60s is not read; %s", descr, saveAsArrays)
	}
	return t, nil
}

func (h npyHeader) numeric() bool { return strings.IndexByte("OUS", h.element.kind) < 0 }

// cost is the memory that the decoded array takes.
func (h npyHeader) cost() float64 {
	switch {
	case h.element.kind == 'O':
		return float64(h.payload) * bytesPerWord
	case !h.numeric() || isVector(h.dims):
		return count(h.dims) * float64(bytesPerWord+h.element.bytes)
	case h.element.kind == 'c' || h.fortran:
		return count(h.dims) * bytesPerNumber * 2
	}
	return count(h.dims) * bytesPerNumber
}

// read decodes the elements that follow the header.
func (h npyHeader) read(r io.Reader, b *budget) (array, error) {
	if count(h.dims) == 0 {
		return array{}, fmt.Errorf("the array is empty: its shape is %s", shapeText(h.dims))
	}
	if err := b.spend(h.cost()); err != nil {
		return array{}, err
	}
	a, element, left := array{dims: h.dims}, h.element, int(count(h.dims))
	if element.kind == 'O' {
		return h.readObjects(r)
	}
	if element.kind == 'c' {
		element.kind, element.bytes, left = 'f', element.bytes/2, 2*left
	}
	if h.numeric() {
		a.real, a.epsilon = make([]float64, 0, left), element.epsilon()
	}
	block := make([]byte, min(left, max(1, 1<<16/element.bytes))*element.bytes)
	for left > 0 {
		raw := block[:min(left*element.bytes, len(block))]
		if _, err := io.ReadFull(r, raw); err != nil {
			return a, errTruncated
		}
		if left -= len(raw) / element.bytes; h.numeric() {
			element.decode(&a, raw, isVector(h.dims))
		} else {
			a.text = appendFixedWidth(a.text, raw, element)
		}
	}
	if h.element.kind == 'c' {
		a.imag = make([]float64, len(a.real)/2)
		for i := range a.imag {
			a.real[i], a.imag[i] = a.real[2*i], a.real[2*i+1]
		}
		a.real = a.real[:len(a.imag)]
	}
	if h.fortran {
		a = a.fromColumnMajor()
	}
	return a, nil
}

func appendFixedWidth(words []string, raw []byte, element numberType) []string {
	for field := range slices.Chunk(raw, element.bytes) {
		word := string(field)
		if element.kind == 'U' {
			var letters []rune
			for letter := range slices.Chunk(field, 4) {
				letters = append(letters, rune(element.order.Uint32(letter)))
			}
			word = string(letters)
		}
		words = append(words, strings.TrimRight(word, "\x00"))
	}
	return words
}

// readObjects takes a list of strings or numbers, as pandas saves a column, and nothing else that a pickle may hold.
func (h npyHeader) readObjects(r io.Reader) (array, error) {
	a, refusal := array{dims: h.dims}, errors.New("it holds pickled Python objects, which are not read; "+saveAsArrays)
	data, err := io.ReadAll(r)
	if err != nil {
		return a, errTruncated
	}
	value, err := unpickle.Load(data, func(module, name string) (any, error) {
		if strings.HasPrefix(module, "numpy") && slices.Contains([]string{"_reconstruct", "ndarray", "dtype"}, name) {
			return &pickledState{}, nil
		}
		return nil, refusal
	}, nil)
	outer, ok := value.(*pickledState)
	if err != nil || !ok || outer.items == nil || !isVector(h.dims) || float64(outer.items.Len()) != count(h.dims) {
		return a, refusal
	}
	for _, item := range *outer.items {
		switch item := item.(type) {
		case string:
			a.text = append(a.text, item)
		case int:
			a.text = append(a.text, strconv.Itoa(item))
		case float64:
			a.text = append(a.text, numberWord(item, epsilon64))
		case nil:
			a.text = append(a.text, "")
		default:
			return a, refusal
		}
	}
	return a, nil
}

// A pickledState stands for any NumPy object, and keeps only the list that ends an object array's state.
type pickledState struct{ items *types.List }

func (*pickledState) Call(...any) (any, error) { return &pickledState{}, nil }

func (p *pickledState) PySetState(state any) error {
	if tuple, ok := state.(*types.Tuple); ok && tuple.Len() > 0 {
		p.items, _ = tuple.Get(tuple.Len() - 1).(*types.List)
	}
	return nil
}

func readNpyArray(file *io.SectionReader, b *budget) (array, error) {
	h, err := readNpyHeader(file, file.Size())
	if err != nil {
		return array{}, err
	}
	return h.read(file, b)
}

package npy

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/nlpodyssey/gopickle/types"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

var errPickled = errors.New("it holds pickled Python objects, which are not read; " + SaveAsArrays)

// readObjects decodes a pickled list of strings, numbers or booleans, which is how pandas and NumPy's StringDType save
// a column. It refuses anything else that a pickle may contain.
func (h Header) readObjects(r io.Reader) (format.Array, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return format.Array{}, format.ErrTruncated
	}
	value, err := format.Unpickle(data, findClass, nil)
	list, ok := value.(*pickledArray)
	if err != nil || !ok || !format.IsVector(h.Dims) || float64(len(list.items)) != format.Count(h.Dims) {
		return format.Array{}, errPickled
	}
	a := format.Array{Dims: h.Dims}
	for _, item := range list.items {
		word, err := objectText(item)
		if err != nil {
			return format.Array{}, err
		}
		a.Text = append(a.Text, word)
	}
	return a, nil
}

func objectText(item any) (string, error) {
	switch item := item.(type) {
	case string:
		return item, nil
	case []byte:
		return string(item), nil
	case int, *big.Int:
		return fmt.Sprint(item), nil
	case float64:
		return format.Word(item, format.Epsilon64), nil
	case bool:
		return format.Truth(item), nil
	case nil:
		return "", nil
	}
	return "", errPickled
}

// findClass returns a substitute for each of the few NumPy and pandas classes that such a list refers to.
func findClass(module, name string) (any, error) {
	if strings.HasPrefix(module, "pandas") && name == "NA" {
		return "", nil
	}
	if !strings.HasPrefix(module, "numpy") {
		return nil, errPickled
	}
	switch name {
	case "_reconstruct", "ndarray":
		return &pickledArray{}, nil
	case "dtype", "_convert_to_stringdtype_kwargs":
		return &pickledType{}, nil
	case "scalar":
		return pickledScalar{}, nil
	}
	return nil, errPickled
}

// A pickledArray keeps the list that ends an object array's state.
type pickledArray struct{ items types.List }

func (*pickledArray) Call(...any) (any, error) { return &pickledArray{}, nil }

func (p *pickledArray) PySetState(state any) error {
	if fields, ok := state.(*types.Tuple); ok && fields.Len() > 0 {
		if items, ok := fields.Get(fields.Len() - 1).(*types.List); ok {
			p.items = *items
		}
	}
	return nil
}

// A pickledType is a dtype. Its code, such as i8, comes as the first argument, and its byte order in its state.
type pickledType struct{ order, code string }

func (*pickledType) Call(args ...any) (any, error) {
	t := &pickledType{}
	if len(args) > 0 {
		t.code, _ = args[0].(string)
	}
	return t, nil
}

func (t *pickledType) PySetState(state any) error {
	if fields, ok := state.(*types.Tuple); ok && fields.Len() > 1 {
		t.order, _ = fields.Get(1).(string)
	}
	return nil
}

// pickledScalar makes text of an np.str_, an np.int64 or their like, given as a dtype and bytes.
type pickledScalar struct{}

func (pickledScalar) Call(args ...any) (any, error) {
	if len(args) != 2 {
		return nil, errPickled
	}
	dtype, isType := args[0].(*pickledType)
	raw, isBytes := args[1].([]byte)
	if !isType || !isBytes {
		return nil, errPickled
	}
	if len(raw) == 0 {
		return "", nil
	}
	element, err := elementOf(dtype.order + dtype.code)
	switch {
	case err != nil || element.Bytes != len(raw):
		return nil, errPickled
	case element.Kind == 'U' || element.Kind == 'S':
		return fixedWidthText(raw, element), nil
	case !element.Valid():
		return nil, errPickled
	}
	number := format.Array{Epsilon: element.Epsilon()}
	element.Decode(&number, raw, true)
	return number.Words()[0], nil
}

// Package statedict reads and writes named arrays, as safetensors and in the format of torch.save.
//
// It may import internal/data, internal/compute and internal/base.
package statedict

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/nlpodyssey/safetensors"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// Arrays are tensors by name, as in a PyTorch state_dict.
type Arrays = map[string]device.Array

// Read returns the floating-point arrays of a file in either format.
func Read(path string) (Arrays, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var arrays Arrays
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		arrays, err = decodeTorch(data)
	} else {
		arrays, _, err = DecodeSafetensors(data)
	}
	if err != nil {
		return nil, message.BadData(path, "cannot read the weights (%w); "+
			"save them with torch.save(layer.state_dict(), file) or as safetensors", err)
	}
	return arrays, nil
}

// IsForTorchLoad reports whether a path ends in .pt or .pth.
func IsForTorchLoad(path string) bool {
	return lists.HasFold([]string{".pt", ".pth"}, filepath.Ext(path))
}

// EncodeFor encodes arrays as torch.save does if the path ends in .pt or .pth, and otherwise as safetensors.
func EncodeFor(path string, arrays Arrays) ([]byte, error) {
	if IsForTorchLoad(path) {
		return encodeTorch(arrays)
	}
	return EncodeSafetensors(arrays, nil)
}

// IsSafetensors reports whether a file starts with an eight-byte length and then JSON. It consumes nothing.
func IsSafetensors(file *bufio.Reader) (bool, error) {
	head, err := file.Peek(9)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return bytes.HasSuffix(head, []byte("\x00\x00\x00{")), err
}

// Metadata returns the metadata of a safetensors file, and reads only its header. Any other file has none.
func Metadata(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if is, err := IsSafetensors(bufio.NewReader(file)); !is {
		return nil, err
	}
	const lengthBytes, longest = 8, 100 << 20
	var header struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	_ = json.NewDecoder(io.NewSectionReader(file, lengthBytes, longest)).Decode(&header) // a damaged header has none either
	return header.Metadata, nil
}

// EncodeSafetensors encodes the arrays as float64, with the metadata.
func EncodeSafetensors(arrays Arrays, metadata map[string]string) ([]byte, error) {
	views := map[string]view{}
	for name, array := range arrays {
		views[name] = view{array}
	}
	return safetensors.Serialize(views, metadata)
}

// view replaces the library's TensorView, which refuses a scalar.
type view struct{ array device.Array }

func (v view) DType() safetensors.DType { return safetensors.F64 }
func (v view) Data() []byte             { return littleEndian(v.array.Data) }
func (v view) DataLen() uint64          { return 8 * uint64(len(v.array.Data)) }

func (v view) Shape() []uint64 {
	return append([]uint64{}, lists.Map(v.array.Dims, func(dim int) uint64 { return uint64(dim) })...) // A scalar's is [], not null.
}

func littleEndian(values []float64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // floats cannot fail
	return data
}

// DecodeSafetensors returns the floating-point arrays and the metadata.
func DecodeSafetensors(data []byte) (arrays Arrays, metadata map[string]string, err error) {
	defer message.Catch(&err)
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
		return nil, nil, errors.New("it is cut short, or in another format")
	}
	_, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, nil, err
	}
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, nil, err
	}
	arrays = Arrays{}
	for _, tensor := range file.Tensors() {
		if number, ok := floatTypes[tensor.TensorView.DType().String()]; ok && len(tensor.TensorView.Data()) > 0 {
			array := device.Array{Data: number.Floats(tensor.TensorView.Data())}
			for _, dim := range tensor.TensorView.Shape() {
				array.Dims = append(array.Dims, int(dim))
			}
			arrays[tensor.Name] = array
		}
	}
	return arrays, header.Metadata(), nil
}

// floatTypes has the dtypes that are read, under the names that safetensors gives them.
var floatTypes = map[string]format.NumberType{
	"F64":  {Kind: 'f', Bytes: 8, Order: binary.LittleEndian},
	"F32":  {Kind: 'f', Bytes: 4, Order: binary.LittleEndian},
	"F16":  {Kind: 'f', Bytes: 2, Order: binary.LittleEndian},
	"BF16": {Kind: format.BFloat, Bytes: 2, Order: binary.LittleEndian},
}

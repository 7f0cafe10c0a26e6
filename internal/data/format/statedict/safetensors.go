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
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"

	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// Arrays are values by name.
type Arrays = map[string]device.Array

// Read returns the floating-point arrays of a file in either format.
func Read(path string) (Arrays, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	arrays, err := decode(data)
	if err != nil {
		return nil, message.BadData(path, "cannot read the weights (%w); save them with torch.save(layer.state_dict(), file) or as safetensors", err)
	}
	return arrays, nil
}

func decode(data []byte) (arrays Arrays, err error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return decodeTorch(data)
	}
	arrays, _, err = DecodeSafetensors(data)
	return arrays, err
}

// IsForTorchLoad holds for a name that ends in .pt or .pth.
func IsForTorchLoad(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".pt" || extension == ".pth"
}

// EncodeFor chooses the format by the name of the file.
func EncodeFor(path string, arrays Arrays) ([]byte, error) {
	if IsForTorchLoad(path) {
		return encodeTorch(arrays)
	}
	return EncodeSafetensors(arrays, nil)
}

// IsSafetensors tells by a file's start, which it leaves unread: a length in eight bytes, and then JSON.
func IsSafetensors(file *bufio.Reader) (bool, error) {
	head, err := file.Peek(9)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return bytes.HasSuffix(head, []byte("\x00\x00\x00{")), err
}

// Metadata reads only the header of a safetensors file. Any other file has none.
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

// EncodeSafetensors writes float64.
func EncodeSafetensors(arrays Arrays, metadata map[string]string) ([]byte, error) {
	views := map[string]view{}
	for name, array := range arrays {
		views[name] = view{array}
	}
	return safetensors.Serialize(views, metadata)
}

// view stands in for the library's own, which refuses a scalar.
type view struct{ array device.Array }

func (v view) DType() safetensors.DType { return safetensors.F64 }
func (v view) Data() []byte             { return littleEndian(v.array.Data) }
func (v view) DataLen() uint64          { return 8 * uint64(len(v.array.Data)) }

func (v view) Shape() []uint64 {
	shape := make([]uint64, len(v.array.Dims))
	for i, dim := range v.array.Dims {
		shape[i] = uint64(dim)
	}
	return shape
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
			array := device.Array{Data: number.decode(tensor.TensorView.Data())}
			for _, dim := range tensor.TensorView.Shape() {
				array.Dims = append(array.Dims, int(dim))
			}
			arrays[tensor.Name] = array
		}
	}
	return arrays, header.Metadata(), nil
}

type floatType struct {
	bytes int
	value func(raw []byte) float64
}

var floatTypes = map[string]floatType{
	"F64": {8, func(raw []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(raw)) }},
	"F32": {4, func(raw []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))) }},
	"F16": {2, func(raw []byte) float64 { return float64(float16.Frombits(binary.LittleEndian.Uint16(raw)).Float32()) }},
	"BF16": {2, func(raw []byte) float64 {
		return float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw)) << 16))
	}},
}

func (t floatType) decode(data []byte) (values []float64) {
	for raw := range slices.Chunk(data[:len(data)/t.bytes*t.bytes], t.bytes) {
		values = append(values, t.value(raw))
	}
	return values
}

package statedict

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// encodeTorch writes a dict of float64 tensors, with the opcodes that torch.load allows under weights_only.
func encodeTorch(arrays Arrays) ([]byte, error) {
	integer := func(value int) string { return "J" + string(binary.LittleEndian.AppendUint32(nil, uint32(value))) }
	text := func(value string) string { return "X" + integer(len(value))[1:] + value }
	members, pickle := map[string][]byte{"version": []byte("3\n"), "byteorder": []byte("little")}, "\x80\x02}("
	for i, name := range slices.Sorted(maps.Keys(arrays)) {
		array, key := arrays[name], fmt.Sprint(i)
		shape, strides, stride := "", "", len(array.Data)
		for _, dim := range array.Dims {
			stride /= dim
			shape, strides = shape+integer(dim), strides+integer(stride)
		}
		storage := "(" + text("storage") + "ctorch\nDoubleStorage\n" + text(key) + text("cpu") + integer(len(array.Data)) + "tQ"
		pickle += text(name) + "ctorch._utils\n_rebuild_tensor_v2\n(" + storage + integer(0) +
			"(" + shape + "t(" + strides + "t\x89ccollections\nOrderedDict\n)RtR"
		members["data/"+key] = littleEndian(array.Data)
	}
	members["data.pkl"] = []byte(pickle + "u.")
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: "weights/" + name})
		if err == nil {
			_, err = member.Write(members[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}

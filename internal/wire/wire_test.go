package wire

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func example(t testing.TB) []byte {
	var stream bytes.Buffer
	require.NoError(t, Write(&stream, map[string]int{"a": 1}, Blob{"X", []byte("one")}, Blob{"y", nil}, Blob{"X", []byte("two")}))
	return stream.Bytes()
}

func TestAMessageArrivesWholeOrNotAtAll(t *testing.T) {
	whole := example(t)
	stream := bytes.NewReader(whole)
	m, err := Read(stream, 1000)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a":1}`, string(m.Body))
	assert.Equal(t, [][]byte{[]byte("one"), []byte("two")}, m.Named("X"))
	_, err = Read(stream, 1000)
	assert.ErrorIs(t, err, io.EOF)

	for length := 1; length < len(whole); length++ {
		_, err := Read(bytes.NewReader(whole[:length]), 1000)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, length)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, _ := Read(bytes.NewReader(data), 1000)
		for _, blob := range m.Blobs {
			assert.True(t, bytes.Contains(data, blob.Bytes))
		}
	})
}

package worker

// This file reads and writes the messages between the Python package and its worker. Both ends are built together, so
// the format may change at any time.
//
// A message is the length of its envelope as a little-endian uint32, the envelope in JSON, and the bytes of each blob.

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
)

// A blob is named binary data, for which JSON would be too slow. Several blobs may share a name.
type blob struct {
	Name  string
	Bytes []byte
}

// A pipeMessage is a body in JSON, and its blobs.
type pipeMessage struct {
	Body  json.RawMessage
	Blobs []blob
}

type envelope struct {
	Body  json.RawMessage `json:"body"`
	Names []string        `json:"names"`
	Sizes []int64         `json:"sizes"`
}

var errGarbled = errors.New("the input is no message of the Python package's")

// Named returns the blobs that have a name.
func (m pipeMessage) Named(name string) (all [][]byte) {
	for _, blob := range m.Blobs {
		if blob.Name == name {
			all = append(all, blob.Bytes)
		}
	}
	return all
}

// readMessage reads one message. It returns io.EOF only between messages, and refuses a part of more than limit bytes.
func readMessage(r io.Reader, limit int64) (m pipeMessage, err error) {
	var length uint32
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return m, err
	}
	text, err := readPart(r, int64(length), limit)
	if err != nil {
		return m, err
	}
	var e envelope
	if json.Unmarshal(text, &e) != nil || len(e.Names) != len(e.Sizes) {
		return m, errGarbled
	}
	m.Body = e.Body
	for i, name := range e.Names {
		bytes, err := readPart(r, e.Sizes[i], limit)
		if err != nil {
			return m, err
		}
		m.Blobs = append(m.Blobs, blob{name, bytes})
	}
	return m, nil
}

func readPart(r io.Reader, size, limit int64) ([]byte, error) {
	if size < 0 || size > limit {
		return nil, errGarbled
	}
	part := make([]byte, size)
	if _, err := io.ReadFull(r, part); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return part, nil
}

// writeMessage writes one message, with body encoded as JSON.
func writeMessage(w io.Writer, body any, blobs ...blob) (err error) {
	e := envelope{Names: []string{}, Sizes: []int64{}}
	if e.Body, err = json.Marshal(body); err != nil {
		return err
	}
	for _, blob := range blobs {
		e.Names, e.Sizes = append(e.Names, blob.Name), append(e.Sizes, int64(len(blob.Bytes)))
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...))
	for i := 0; i < len(blobs) && err == nil; i++ {
		_, err = w.Write(blobs[i].Bytes)
	}
	return err
}

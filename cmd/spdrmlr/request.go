package main

// Reading one line of the stream.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// A request is one matrix or window, and what its line says of it.
type request struct {
	set     *dataset.Set
	id      json.RawMessage
	group   string
	unknown []string // keys
}

var errNotRows = errors.New(`expected a JSON list of rows of finite numbers, or {"matrix": rows} or {"window": rows}`)

// parseRequest returns the line's id even with an error, if it can.
func parseRequest(line []byte) (r request, err error) {
	if len(line) > maxLineBytes {
		return r, fmt.Errorf("the line is longer than %d MB", maxLineBytes>>20)
	}
	if line[0] != '{' {
		r.set, err = setOfRows(line, "")
		return r, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil && json.Unmarshal(withNulls(line), &fields) != nil {
		return r, errNotRows
	}
	known := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if name := strings.ToLower(key); slices.Contains([]string{"id", "matrix", "window", "channels", "group"}, name) {
			known[name] = fields[key]
		} else {
			r.unknown = append(r.unknown, key)
		}
	}
	r.id, r.group = known["id"], textOf(known["group"])
	switch {
	case (known["matrix"] == nil) == (known["window"] == nil):
		return r, errNotRows
	case known["matrix"] != nil:
		r.set, err = setOfRows(known["matrix"], "matrix")
	default:
		r.set, err = setOfRows(known["window"], "window")
	}
	if err == nil && known["channels"] != nil && json.Unmarshal(known["channels"], &r.set.Channels) != nil {
		err = errors.New("channels must be a list of names")
	}
	return r, err
}

var textOrNonFinite = regexp.MustCompile(`"(\\.|[^"\\])*"|(?i:-?\b(nan|inf|infinity)\b)`)

// withNulls makes JSON of a line in which Python has written NaN or Infinity, so that its id can be read.
func withNulls(line []byte) []byte {
	return textOrNonFinite.ReplaceAllFunc(line, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// textOf reads a string, or a number as it is written. null is empty.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// setOfRows takes square rows for a matrix and others for a window, unless the line has said which they are.
func setOfRows(text []byte, said string) (*dataset.Set, error) {
	var rows [][]float64
	if json.Unmarshal(text, &rows) != nil || len(rows) == 0 || bytes.Contains(text, []byte("null")) { // which would be read as 0
		return nil, errNotRows
	}
	set := &dataset.Set{Source: "the input", Size: len(rows)}
	switch square := !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(rows) }); {
	case said == "matrix" && !square:
		return nil, fmt.Errorf("the matrix has %d rows, not all of that length", len(rows))
	case said == "window" || !square:
		set.Trials = [][][]float64{rows}
	default:
		set.Matrices = [][]float64{slices.Concat(rows...)}
	}
	return set, nil
}

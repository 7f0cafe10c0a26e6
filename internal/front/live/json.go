package live

// This file reads JSON values. gjson is used because it keeps a value's text and is faster than encoding/json.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// numbersOf reads one finite number or a list of them. It is nil for a value that is absent.
func numbersOf(value gjson.Result) (numbers []float64, ok bool) {
	for _, item := range value.Array() {
		if item.Type != gjson.Number || math.IsInf(item.Num, 0) {
			return nil, false
		}
		numbers = append(numbers, item.Num)
	}
	return numbers, true
}

// rowsOf reads a list of lists of numbers, with NaN for null. ok is false for any other value.
func rowsOf(list gjson.Result) (rows [][]float64, ok bool) {
	ok = list.IsArray()
	length := 0
	for _, items := range list.Array() {
		row := make([]float64, 0, length)
		ok = ok && items.IsArray()
		items.ForEach(func(_, item gjson.Result) bool {
			row = append(row, lists.Either(item.Type == gjson.Null, math.NaN(), item.Num))
			ok = ok && (item.Type == gjson.Number || item.Type == gjson.Null)
			return ok
		})
		rows, length = append(rows, row), len(row)
	}
	return rows, ok
}

// parseLine checks that a line is JSON. It also accepts Python's NaN and Infinity, as null.
func parseLine(line []byte) (gjson.Result, error) {
	const mostBrackets = 1 << 16 // This bounds the nesting, and so the recursion of the parser.
	switch {
	case len(line) > maxLineBytes:
		return gjson.Result{}, fmt.Errorf("the line is longer than %d MB", maxLineBytes>>20)
	case bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) > mostBrackets:
		return gjson.Result{}, errNotRows
	case gjson.ValidBytes(line):
		return gjson.ParseBytes(line), nil
	}
	if line = withNulls(line); !gjson.ValidBytes(line) {
		return gjson.Result{}, errNotRows
	}
	return gjson.ParseBytes(line), nil
}

var textOrNonFinite = regexp.MustCompile(`"(\\.|[^"\\])*"|(?i:-?\b(nan|inf|infinity)\b)`)

// withNulls replaces NaN and Infinity outside strings with null.
func withNulls(line []byte) []byte {
	return textOrNonFinite.ReplaceAllFunc(line, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// fields are an object's values, by their keys in lower case.
type fields struct {
	values  map[string]gjson.Result
	written []string // the keys
}

func fieldsOf(object gjson.Result) fields {
	f := fields{values: map[string]gjson.Result{}}
	object.ForEach(func(key, value gjson.Result) bool {
		f.values[strings.ToLower(key.Str)], f.written = value, append(f.written, key.Str)
		return true
	})
	return f
}

// take returns the value of a key, and marks the key as used.
func (f fields) take(key string) gjson.Result {
	defer delete(f.values, key)
	return f.values[key]
}

func (f fields) unused() (keys []string) {
	for _, key := range slices.Sorted(slices.Values(f.written)) {
		if f.values[strings.ToLower(key)].Exists() {
			keys = append(keys, key)
		}
	}
	return keys
}

// rawOf returns a value as it was written, or nil if it is absent.
func rawOf(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return nil
	}
	return json.RawMessage(value.Raw)
}

// textOf reads a string, or a number as it is written. null is empty.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

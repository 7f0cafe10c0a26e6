package live

// Reading one line of the stream. encoding/json would take longer over its numbers than the model takes to answer.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// A request is one matrix or window, or else some samples or an event, and what its line says of them.
type request struct {
	id        json.RawMessage
	channels  []string
	confounds map[string]string // nil if it has none
	unknown   []string          // keys

	set   *dataset.Set
	group string

	hasSamples bool // even if they cannot be read
	samples    [][]float64
	event      json.RawMessage
	offset     int
	rate       float64
	unit       string
}

var errNotRows = errors.New(`expected a JSON list of rows of finite numbers, or {"matrix": rows}, {"window": rows} or {"samples": rows}`)

// parseRequest returns the line's id even with an error, if it can.
func parseRequest(line []byte) (r request, err error) {
	value, err := parseLine(line)
	if err != nil {
		return request{hasSamples: bytes.Contains(bytes.ToLower(line), []byte("samples"))}, err
	}
	if !value.IsObject() {
		r.set, err = setOfRows(value, "")
		return r, err
	}
	f := fieldsOf(value)
	r.id, r.hasSamples = rawOf(f.take("id")), f.values["samples"].Exists()
	if names := rawOf(f.take("channels")); names != nil && json.Unmarshal(names, &r.channels) != nil {
		return r, errors.New("channels must be a list of names")
	}
	if r.confounds, err = confoundsOf(f.take("confounds")); err != nil {
		return r, err
	}
	switch matrix, window := f.take("matrix"), f.take("window"); {
	case matrix.Exists() && window.Exists(), r.hasSamples && (matrix.Exists() || window.Exists()):
		return r, errNotRows
	case matrix.Exists():
		err = r.takeWhole(matrix, "matrix", f)
	case window.Exists():
		err = r.takeWhole(window, "window", f)
	default:
		err = r.takeSamples(f)
	}
	r.unknown = f.untaken()
	return r, err
}

func parseLine(line []byte) (gjson.Result, error) {
	const mostBrackets = 1 << 16 // which bounds how deep a line is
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

// withNulls makes JSON of a line in which Python has written NaN or Infinity.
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

func (f fields) take(key string) gjson.Result {
	defer delete(f.values, key)
	return f.values[key]
}

func (f fields) untaken() (keys []string) {
	for _, key := range slices.Sorted(slices.Values(f.written)) {
		if f.values[strings.ToLower(key)].Exists() {
			keys = append(keys, key)
		}
	}
	return keys
}

// rawOf is nil for a value that is absent.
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

func confoundsOf(object gjson.Result) (map[string]string, error) {
	if !object.Exists() {
		return nil, nil
	}
	if !object.IsObject() {
		return nil, errors.New(`confounds must be an object, such as {"age": 41, "site": "A"}`)
	}
	values := map[string]string{}
	for name, value := range object.Map() {
		values[name] = textOf(value)
	}
	return values, nil
}

func (r *request) takeWhole(rows gjson.Result, said string, f fields) (err error) {
	if r.set, err = setOfRows(rows, said); err != nil {
		return err
	}
	r.set.Channels, r.set.Covariates, r.group = r.channels, map[string][]string{}, textOf(f.take("group"))
	for name, value := range r.confounds {
		r.set.Covariates[name] = []string{value}
	}
	return nil
}

func (r *request) takeSamples(f fields) error {
	event, offset, rate := f.take("event"), f.take("offset"), f.take("rate")
	if nothing := []string{"", "0", "0.0", "false"}; !slices.Contains(nothing, textOf(event)) { // as a trigger channel says it
		r.event = rawOf(event)
	}
	r.offset, r.rate, r.unit = int(offset.Num), rate.Num, textOf(f.take("unit"))
	var areRows bool
	switch r.samples, areRows = rowsOf(f.take("samples")); {
	case !r.hasSamples && !event.Exists():
		return errNotRows
	case r.hasSamples && !areRows:
		return errors.New("samples must be a list with a list of numbers for each channel, and null for a missing one")
	case offset.Exists() && (offset.Type != gjson.Number || float64(r.offset) != offset.Num):
		return errors.New("offset must be a whole number of samples")
	case rate.Exists() && rate.Type != gjson.Number:
		return errors.New("rate must be a number")
	}
	return nil
}

// rowsOf reads a list of lists of numbers, with NaN for null.
func rowsOf(list gjson.Result) (rows [][]float64, ok bool) {
	ok = list.IsArray()
	list.ForEach(func(_, items gjson.Result) bool {
		row := make([]float64, 0, 1+strings.Count(items.Raw, ","))
		ok = ok && items.IsArray()
		items.ForEach(func(_, item gjson.Result) bool {
			if item.Type == gjson.Null {
				item.Type, item.Num = gjson.Number, math.NaN()
			}
			row, ok = append(row, item.Num), ok && item.Type == gjson.Number
			return ok
		})
		rows = append(rows, row)
		return ok
	})
	return rows, ok
}

// setOfRows takes square rows for a matrix and others for a window, unless the line has said which they are.
func setOfRows(list gjson.Result, said string) (*dataset.Set, error) {
	rows, ok := rowsOf(list)
	numbers := slices.Concat(rows...)
	if !ok || len(rows) == 0 || slices.ContainsFunc(numbers, func(value float64) bool { return math.IsNaN(value - value) }) {
		return nil, errNotRows
	}
	set := &dataset.Set{Source: "the input", Size: len(rows)}
	switch square := !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(rows) }); {
	case said == "matrix" && !square:
		return nil, fmt.Errorf("the matrix has %d rows, not all of that length", len(rows))
	case said == "window" || !square:
		set.Trials = [][][]float64{rows}
	default:
		set.Matrices = [][]float64{numbers}
	}
	return set, nil
}

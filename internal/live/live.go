// Package live speaks the protocol of `spdrmlr stream`: JSON lines or bare samples in, and a JSON line out for each answer.
package live

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/models"
)

const maxLineBytes = 128 << 20

// expected is what a program that feeds the stream needs to know. What the model does not know is null.
type expected struct {
	Channels  []string    `json:"channels"`
	Size      int         `json:"size"` // how many channels
	Rate      *float64    `json:"rate"`
	Unit      *string     `json:"unit"`
	Window    *[2]float64 `json:"window,omitempty"`
	Classes   []string    `json:"classes"`
	Targets   []string    `json:"targets,omitempty"`
	Confounds []string    `json:"confounds,omitempty"`
}

func expectedBy(spec models.Spec) expected {
	e := expected{Channels: spec.Conditioning.Channels, Size: spec.Conditioning.Size, Classes: spec.Classes, Targets: spec.Targets}
	e.Confounds = spec.Confounds
	if w := spec.Windowing; w != nil {
		e.Channels, e.Size, e.Rate, e.Window = w.Channels, e.Size/max(1, len(w.Band)), &w.Rate, &w.Window
		if w.Unit != "" {
			e.Unit = &w.Unit
		}
	}
	return e
}

type Output struct {
	ID            json.RawMessage    `json:"id,omitempty"`
	Time          *float64           `json:"time,omitempty"`
	Event         json.RawMessage    `json:"event,omitempty"`
	Label         any                `json:"label,omitempty"`
	Probabilities map[string]float64 `json:"probabilities,omitempty"`
	Values        map[string]float64 `json:"values,omitempty"`
	Outlier       *float64           `json:"outlier,omitempty"`
	Rejected      bool               `json:"rejected,omitempty"`
	Warnings      []string           `json:"warnings,omitempty"`
	Error         string             `json:"error,omitempty"`
}

func (r *Server) outputOf(a models.Answer) Output {
	output := Output{Rejected: a.Rejected, Warnings: a.Warnings}
	if !math.IsNaN(a.Outlier) {
		output.Outlier = &a.Outlier
	}
	switch {
	case a.Lost != nil:
		output.Error = a.Lost.Error()
	case r.spec.Classes == nil:
		output.Values = byName(r.spec.Targets, a.Outputs)
	case r.spec.NumericLabels:
		output.Label, output.Probabilities = json.Number(a.Label), byName(r.spec.Classes, a.Probabilities)
	default:
		output.Label, output.Probabilities = a.Label, byName(r.spec.Classes, a.Probabilities)
	}
	return output
}

func (r *Server) ReadLines(stdin io.Reader) error {
	lines := bufio.NewReaderSize(stdin, 1<<20)
	for number := 1; ; number++ {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		if err := r.print(r.answerLine(number, line)); err != nil {
			return err
		}
	}
}

// print also collects the garbage if the source leaves time for that, so that no answer has to wait for the collector.
func (r *Server) print(outputs []Output) error {
	const leisure = 10 * time.Millisecond
	for _, output := range outputs {
		if err := r.answers.Encode(output); err != nil {
			return err
		}
	}
	if outputs != nil {
		if time.Since(r.answered) > leisure {
			go runtime.GC()
		}
		r.answered = time.Now()
	}
	return nil
}

// readLine keeps little more than maxLineBytes of a line.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for more := true; more; {
		var part []byte
		if part, more, err = r.ReadLine(); err != nil && line == nil {
			return nil, err
		}
		if len(line) <= maxLineBytes {
			line = append(line, part...)
		}
	}
	return line, nil
}

// answerLine gives one answer for a matrix or a window, and any number for samples.
func (r *Server) answerLine(number int, line []byte) (outputs []Output) {
	request, err := parseRequest(line)
	switch {
	case err == nil && request.set != nil:
		outputs, err = r.answerWhole(request)
	case err == nil:
		outputs, err = r.answerSamples(request)
	}
	if err == nil {
		return outputs
	}
	if request.hasSamples { // which are lost, and nobody knows how many they were
		r.stream.Skip(0)
	}
	reason := err.Error()
	return append(outputs, Output{ID: request.id, Error: fmt.Sprintf("line %d: %s", number, reason)})
}

func (r *Server) answerWhole(request request) ([]Output, error) {
	warnings, group := request.ignored(r.spec), request.group
	isMeant := func(stored string) bool { return stored == group || strings.HasSuffix(stored, "/"+group) }
	if group != "" && !slices.ContainsFunc(r.spec.Groups, isMeant) && !slices.Contains(r.spec.People, group) {
		warnings = append(warnings, fmt.Sprintf("the model has no mean for the group %q; %s stores one", group, option.Calibrate))
		request.set.Groups, group = []string{group}, ""
	}
	a, err := r.stream.Answer(request.set, group)
	if errors.Is(err, models.ErrAsymmetric) {
		err = errors.New(`the matrix is not symmetric; if it is a window with as many samples as channels, send {"window": rows}`)
	}
	if err != nil {
		return nil, err
	}
	a.Warnings = append(r.unsaid(warnings), a.Warnings...)
	output := r.outputOf(a)
	output.ID = request.id
	return []Output{output}, nil
}

// unsaid keeps the same warnings from coming with every line.
func (r *Server) unsaid(warnings []string) []string {
	if slices.Equal(warnings, r.said) {
		return nil
	}
	r.said = warnings
	return slices.Clone(warnings)
}

// ignored warns of whatever in the line has no effect.
func (r request) ignored(spec models.Spec) (warnings []string) {
	if r.unknown != nil {
		warnings = append(warnings, fmt.Sprintf("the keys %s are ignored; a line may have matrix or window, id, channels and group, "+
			"or samples, event, offset, id, channels, rate and unit, and confounds with either", lists.Quote(r.unknown)))
	}
	if r.confounds != nil && spec.Confounds == nil {
		warnings = append(warnings, "the confounds are ignored, as the model removes none")
	}
	if r.channels != nil && spec.Conditioning.Channels == nil {
		warnings = append(warnings, "the model does not know its channels' names, so they are taken in the order of its training")
	}
	return warnings
}

func byName(names []string, values []float64) map[string]float64 {
	named := make(map[string]float64, len(names))
	for i, name := range names {
		named[name] = values[i]
	}
	return named
}

// A Server answers one source.
type Server struct {
	stream   *models.Stream
	spec     models.Spec
	live     models.StreamOptions
	answers  *json.Encoder
	stderr   io.Writer
	source   sampleSource
	answered time.Time // last
	said     []string  // what the last line was warned of
}

// Start compiles what the first answer needs. Then it says on stderr what the model takes, and "ready".
func Start(m *models.Model, options models.StreamOptions, stdout, stderr io.Writer) (s *Server, err error) {
	s = &Server{spec: m.Spec(), live: options, answers: json.NewEncoder(stdout), stderr: stderr}
	s.answers.SetEscapeHTML(false)
	if s.stream, err = m.Stream(options); err != nil {
		return nil, err
	}
	if err := json.NewEncoder(stderr).Encode(expectedBy(s.spec)); err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(stderr, "ready")
	return s, err
}

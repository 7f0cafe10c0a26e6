package main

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

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

const maxLineBytes = 128 << 20

type streamRun struct {
	*app
	live   models.StreamOptions
	binary string

	spec     models.Spec
	stream   *models.Stream
	source   sampleSource
	answered time.Time // last
	said     []string  // what the last line was warned of
}

func streamCommand(a *app) *cobra.Command {
	r := &streamRun{app: a}
	command := &cobra.Command{
		Use:   "stream MODEL",
		Short: "Answer each JSON line of stdin at once, for live use",
		Long: "Answer each JSON line of stdin at once, for live use.\n" +
			"A line is a list of rows: a matrix if it is square, and otherwise a window of channels by time.\n" +
			`{"matrix": …} or {"window": …} says which. It may carry an "id", which comes back, its "channels" and its "group".` + "\n" +
			`{"samples": …} has any number of new samples, as channels by time. They are answered --every so often, and one window` + "\n" +
			`after a line's "event". The line on stderr before "ready" gives the channels, rate, unit and classes.`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return r.run(args[0]) },
	}
	a.predictingFlags(command.Flags())
	liveFlags(command.Flags(), &r.live)
	command.Flags().StringVar(&r.binary, "binary", "", "read interleaved little-endian samples of this `TYPE` instead of JSON: float32")
	return command
}

func (r *streamRun) run(path string) error {
	m, err := r.loadModel(path)
	if err != nil {
		return err
	}
	defer m.Close()
	r.spec, r.live.PredictOptions = m.Spec(), r.predicting
	if err := r.checkBinary(); err != nil {
		return err
	}
	if r.stream, err = m.Stream(r.live); err != nil {
		return err
	}
	if err := json.NewEncoder(r.stderr).Encode(expectedBy(r.spec)); err != nil {
		return err
	}
	fmt.Fprintln(r.stderr, "ready")
	if r.binary != "" {
		return r.readBinary()
	}
	return r.readLines()
}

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

type streamOutput struct {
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

func (r *streamRun) outputOf(a models.Answer) streamOutput {
	output := streamOutput{Rejected: a.Rejected, Warnings: r.spelling.all(a.Warnings)}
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

func (r *streamRun) readLines() error {
	lines := bufio.NewReaderSize(r.stdin, 1<<20)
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
func (r *streamRun) print(outputs []streamOutput) error {
	const leisure = 10 * time.Millisecond
	for _, output := range outputs {
		if err := r.printJSON(output); err != nil {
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

var inALine = strings.NewReplacer("as a column or key, or with Options.Covariates = FILE", `in the line's "confounds"`)

// answerLine gives one answer for a matrix or a window, and any number for samples.
func (r *streamRun) answerLine(number int, line []byte) (outputs []streamOutput) {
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
	reason := r.spelling.of(inALine.Replace(err.Error()))
	return append(outputs, streamOutput{ID: request.id, Error: fmt.Sprintf("line %d: %s", number, reason)})
}

func (r *streamRun) answerWhole(request request) ([]streamOutput, error) {
	warnings, group := request.ignored(r.spec), request.group
	isMeant := func(stored string) bool { return stored == group || strings.HasSuffix(stored, "/"+group) }
	if group != "" && !slices.ContainsFunc(r.spec.Groups, isMeant) && !slices.Contains(r.spec.People, group) {
		warnings = append(warnings, fmt.Sprintf("the model has no mean for the group %q; Model.Calibrate stores one", group))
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
	return []streamOutput{output}, nil
}

// unsaid keeps the same warnings from coming with every line.
func (r *streamRun) unsaid(warnings []string) []string {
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

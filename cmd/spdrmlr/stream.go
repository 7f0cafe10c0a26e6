package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

const maxLineBytes = 128 << 20

func streamCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "stream MODEL",
		Short: "Answer each JSON line of stdin at once, for live use",
		Long: "Answer each JSON line of stdin at once, for live use.\n" +
			"A line is a list of rows: a matrix if it is square, and otherwise a window of channels by time.\n" +
			`{"matrix": …} or {"window": …} says which. It may carry an "id", which comes back, its "channels" and its "group".`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			m, err := a.loadModel(args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			if err := a.warm(m); err != nil {
				return err
			}
			fmt.Fprintln(a.stderr, "ready")
			return a.stream(m)
		},
	}
	a.predictingFlags(command.Flags())
	return command
}

// warm compiles what the first line needs, and tries the flags on the model.
func (a *app) warm(m *models.Model) error {
	n := m.Spec().Conditioning.Size
	if _, err := m.PredictOne(&dataset.Set{Size: n, Matrices: [][]float64{device.Identity(n).Data}}, a.predicting); err != nil {
		return err
	}
	return m.Warm(a.predicting.Group)
}

type streamOutput struct {
	ID            json.RawMessage    `json:"id,omitempty"`
	Label         any                `json:"label,omitempty"`
	Probabilities map[string]float64 `json:"probabilities,omitempty"`
	Values        map[string]float64 `json:"values,omitempty"`
	Warnings      []string           `json:"warnings,omitempty"`
	Error         string             `json:"error,omitempty"`
}

func (a *app) stream(m *models.Model) error {
	lines := bufio.NewReader(a.stdin)
	var said []string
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
		output, err := answer(m, line, a.predicting)
		switch {
		case err != nil:
			output.Error = fmt.Sprintf("line %d: %s", number, a.spelling.of(err.Error()))
		case slices.Equal(output.Warnings, said):
			output.Warnings = nil
		default:
			said, output.Warnings = output.Warnings, a.spelling.all(output.Warnings)
		}
		if err := a.printJSON(output); err != nil {
			return err
		}
	}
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

func answer(m *models.Model, line []byte, options models.PredictOptions) (output streamOutput, err error) {
	request, err := parseRequest(line)
	if output.ID = request.id; err != nil {
		return output, err
	}
	spec := m.Spec()
	warnings := request.obey(spec, &options)
	predictions, err := m.PredictOne(request.set, options)
	if errors.Is(err, models.ErrAsymmetric) {
		err = errors.New(`the matrix is not symmetric; if it is a window with as many samples as channels, send {"window": rows}`)
	}
	if err != nil {
		return output, err
	}
	output.Warnings = append(warnings, predictions.Warnings...)
	row := predictions.Rows[0]
	if spec.Classes == nil {
		output.Values = byName(spec.Targets, row.Outputs)
		return output, nil
	}
	output.Label, output.Probabilities = row.Label, byName(spec.Classes, row.Probabilities)
	if spec.NumericLabels {
		output.Label = json.Number(row.Label)
	}
	return output, nil
}

// obey sets the options to the line's group, and warns of whatever else in the line has no effect.
func (r request) obey(spec models.Spec, options *models.PredictOptions) (warnings []string) {
	if r.unknown != nil {
		warnings = append(warnings, fmt.Sprintf("the keys %s are ignored; a line may have matrix or window, id, channels and group",
			lists.Quote(r.unknown)))
	}
	if r.set.Channels != nil && spec.Conditioning.Channels == nil {
		warnings = append(warnings, "the model does not know its channels' names, so they are taken in the order of its training")
	}
	if r.group == "" {
		return warnings
	}
	options.Group = r.group
	isMeant := func(stored string) bool { return stored == r.group || strings.HasSuffix(stored, "/"+r.group) }
	if !slices.ContainsFunc(spec.Groups, isMeant) && !slices.Contains(spec.People, r.group) {
		options.Group = ""
		warnings = append(warnings, fmt.Sprintf("the model has no mean for the group %q; Model.Calibrate stores one", r.group))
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

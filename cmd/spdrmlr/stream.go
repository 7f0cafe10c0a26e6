package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/models"
)

const maxLineBytes = 128 << 20

func streamCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "stream MODEL",
		Short: "Answer each JSON line of stdin at once, for live use",
		Long: "Answer each JSON line of stdin at once, for live use.\n" +
			"A line is a list of rows: a matrix if it is square, and otherwise a window of channels by time.\n" +
			`{"matrix": …} or {"window": …} says which, and may carry an "id", which comes back.`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			m, err := a.loadModel(args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			if err := m.Warm(a.predicting.Group); err != nil {
				return err
			}
			fmt.Fprintln(a.stderr, "ready")
			return a.stream(m)
		},
	}
	a.groupFlag(command.Flags())
	return command
}

type streamInput struct {
	ID     json.RawMessage `json:"id"`
	Matrix json.RawMessage `json:"matrix"`
	Window json.RawMessage `json:"window"`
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
		output, err := answer(m, line, a.predicting.Group)
		if err != nil {
			output.Error = fmt.Sprintf("line %d: %v", number, err)
		} else if slices.Equal(output.Warnings, said) {
			output.Warnings = nil
		} else {
			said = output.Warnings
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

var errNotRows = errors.New(`expected a JSON list of rows of finite numbers, or {"matrix": rows} or {"window": rows}`)

func answer(m *models.Model, line []byte, group string) (output streamOutput, err error) {
	if len(line) > maxLineBytes {
		return output, fmt.Errorf("the line is longer than %d MB", maxLineBytes>>20)
	}
	var input streamInput
	if line[0] == '{' {
		if json.Unmarshal(line, &input) != nil || (input.Matrix == nil) == (input.Window == nil) {
			return streamOutput{ID: input.ID}, errNotRows
		}
		line, output.ID = slices.Concat(input.Matrix, input.Window), input.ID
	}
	var rows [][]float64
	if json.Unmarshal(line, &rows) != nil || len(rows) == 0 || bytes.Contains(line, []byte("null")) { // which would be read as 0
		return output, errNotRows
	}
	predictions, err := predictRows(m, rows, input, group)
	if err != nil {
		return output, err
	}
	spec, row, named := m.Spec(), predictions.Rows[0], map[string]float64{}
	values := row.Outputs
	if output.Warnings, output.Values = predictions.Warnings, named; spec.Classes != nil {
		values, output.Label, output.Probabilities, output.Values = row.Probabilities, row.Label, named, nil
	}
	if spec.NumericLabels {
		output.Label = json.Number(row.Label)
	}
	for i, name := range spec.Outputs() {
		named[name] = values[i]
	}
	return output, nil
}

func predictRows(m *models.Model, rows [][]float64, said streamInput, group string) (*models.Predictions, error) {
	square := !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(rows) })
	switch {
	case said.Matrix != nil && !square:
		return nil, fmt.Errorf("the matrix has %d rows, not all of that length", len(rows))
	case said.Window != nil || !square:
		return m.PredictWindow(rows, group)
	}
	predictions, err := m.PredictMatrix(slices.Concat(rows...), group)
	if errors.Is(err, models.ErrAsymmetric) {
		err = errors.New(`the matrix is not symmetric; if it is a window with as many samples as channels, send {"window": rows}`)
	}
	return predictions, err
}

package main

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/models"
)

func predictCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "predict MODEL DATA",
		Short: "Print each matrix's label and probabilities, or its targets, as CSV",
		Args:  takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withModelAndData(args, func(m *models.Model, set *dataset.Set) error {
				predictions, err := m.Predict(command.Context(), set, a.predicting)
				if err != nil {
					return err
				}
				a.warn(append(set.Warnings, predictions.Warnings...)...)
				return writeCSV(a.stdout, m.Spec(), predictions.Rows)
			})
		},
	}
	a.groupFlag(command.Flags())
	a.dataFlags(command.Flags())
	return command
}

func writeCSV(out io.Writer, spec models.Spec, rows []models.Prediction) error {
	var header []string
	if spec.Classes != nil {
		header = []string{"label"}
	}
	for _, name := range spec.Outputs() {
		header = append(header, asText(name))
	}
	w := csv.NewWriter(out)
	_ = w.Write(header) // w.Error reports every failure
	for _, row := range rows {
		cells, values := make([]string, len(header)), row.Outputs
		if spec.Classes != nil {
			cells[0], values = asText(row.Label), row.Probabilities
		}
		for i, value := range values {
			cells[len(cells)-len(values)+i] = strconv.FormatFloat(value, 'g', -1, 64)
		}
		if len(cells) == 1 && cells[0] == "" { // readers pass over a blank line, and the rows would shift
			cells[0] = "NaN"
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return w.Error()
}

// asText keeps a spreadsheet from running a label as a formula. A number, such as -1, is none.
func asText(cell string) string {
	start := strings.TrimLeft(cell, " \t\r\n")
	if _, err := strconv.ParseFloat(cell, 64); err != nil && start != "" && (strings.ContainsAny(start[:1], "=+-@") || strings.ContainsAny(cell[:1], "\t\r")) {
		return "'" + cell
	}
	return cell
}

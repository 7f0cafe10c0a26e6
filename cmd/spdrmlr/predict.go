package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

func predictCommand(a *app) *cobra.Command {
	var withIDs bool
	command := &cobra.Command{
		Use:   "predict MODEL DATA",
		Short: "Print each matrix's label and probabilities, or its targets, as CSV",
		Args:  takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withModelAndData(args, func(m *models.Model, set *dataset.Set) error {
				return a.predict(command.Context(), m, set, withIDs)
			})
		},
	}
	command.Flags().BoolVar(&withIDs, "with-ids", false,
		"put each row's id first: from its id column, or else its file, or else its index from 0")
	a.predictingFlags(command.Flags())
	a.dataFlags(command.Flags())
	return command
}

func (a *app) predict(ctx context.Context, m *models.Model, set *dataset.Set, withIDs bool) error {
	// The lines are held back, so that a bad matrix leaves no half answer, until there are too many to hold.
	const heldBack = 32 << 20
	w := csv.NewWriter(bufio.NewWriterSize(a.stdout, heldBack))
	write := func(id string, cells []string) error {
		if withIDs {
			cells = slices.Insert(cells, 0, asText(id))
		}
		if len(cells) == 1 && cells[0] == "" { // readers pass over a blank line, and the rows would shift
			cells[0] = "NaN"
		}
		return w.Write(cells)
	}
	spec := m.Spec()
	header := lists.Map(spec.Outputs(), asText)
	if spec.Classes != nil {
		header = slices.Insert(header, 0, "label")
	}
	columns := len(header)
	if err := write("id", header); err != nil {
		return err
	}
	result, err := m.PredictEach(ctx, set, a.predicting, func(first int, rows []models.Prediction) error {
		for i, row := range rows {
			if err := write(set.ID(first+i), cellsOf(row, columns)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	a.warn(result.Warnings...)
	w.Flush()
	return w.Error()
}

// cellsOf are empty for a row that was skipped.
func cellsOf(row models.Prediction, columns int) []string {
	digits := func(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }
	switch {
	case row.Outputs == nil:
		return make([]string, columns)
	case row.Probabilities == nil:
		return lists.Map(row.Outputs, digits)
	}
	return append([]string{asText(row.Label)}, lists.Map(row.Probabilities, digits)...)
}

// asText keeps a spreadsheet from running a label as a formula. A number, such as -1, is none.
func asText(cell string) string {
	start := strings.TrimLeft(cell, " \t\r\n")
	if _, err := strconv.ParseFloat(cell, 64); err == nil || start == "" {
		return cell
	}
	if strings.ContainsAny(start[:1], "=+-@") || strings.ContainsAny(cell[:1], "\t\r") {
		return "'" + cell
	}
	return cell
}

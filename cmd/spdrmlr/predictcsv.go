package main

// This file writes predictions as CSV.

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/models"
)

// extraColumns says which columns the CSV has beside those of the prediction.
type extraColumns struct{ id, group, file, time, undecided, outlier bool }

// around puts the wanted columns before and after the cells of a prediction.
func (c extraColumns) around(prediction []string, id, file, time, undecided, outlier, rejected string) []string {
	when := func(wanted bool, cells ...string) []string { return lists.Either(wanted, cells, nil) }
	return slices.Concat(when(c.id || c.group, id), when(c.file, file), when(c.time, time), prediction,
		when(c.undecided, undecided), when(c.outlier, outlier, rejected))
}

// A predictionWriter writes predictions as CSV. It buffers them, so that a bad matrix late in the data does not leave
// partial output, unless the output outgrows the buffer.
type predictionWriter struct {
	extraColumns
	out   *csv.Writer
	width int // the number of cells in a prediction
}

func newPredictionWriter(w io.Writer, spec models.Spec, columns extraColumns) *predictionWriter {
	const bufferBytes = 32 << 20 // This holds some hundred thousand predictions.
	header := lists.Map(spec.Outputs(), page.EscapeCell)
	if spec.Classes != nil {
		header = slices.Insert(header, 0, "label")
	}
	s := &predictionWriter{columns, csv.NewWriter(bufio.NewWriterSize(w, bufferBytes)), len(header)}
	header = columns.around(header, lists.Either(columns.group, "group", "id"), "file", "time", "undecided", "outlier", "rejected")
	_ = s.out.Write(header) // flush returns any error.
	return s
}

func (s *predictionWriter) write(id, file string, a models.Answer) error {
	time := strconv.FormatFloat(a.Time, 'f', -1, 64)
	cells := s.around(predictionCells(a.Prediction, s.width), page.EscapeCell(id), page.EscapeCell(file), time,
		strconv.FormatBool(a.Undecided), page.FormatFloat(a.Outlier), strconv.FormatBool(a.Rejected))
	if len(cells) == 1 && cells[0] == "" { // CSV readers skip a blank line, which would shift the later rows.
		cells[0] = "NaN"
	}
	return s.out.Write(cells)
}

func (s *predictionWriter) flush() error {
	s.out.Flush()
	return s.out.Error()
}

// predictionCells returns the label and probabilities of a prediction, or its targets. They are blank for a skipped
// trial.
func predictionCells(row models.Prediction, columns int) []string {
	switch {
	case row.Outputs == nil:
		return make([]string, columns)
	case row.Probabilities == nil:
		return lists.Map(row.Outputs, page.FormatFloat)
	}
	return append([]string{page.EscapeCell(row.Label)}, lists.Map(row.Probabilities, page.FormatFloat)...)
}

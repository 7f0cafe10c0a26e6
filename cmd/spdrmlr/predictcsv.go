package main

// Predictions as CSV.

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

// answerColumns are those that a sheet has beside the predictions.
type answerColumns struct{ id, group, file, time, undecided, outlier bool }

// around puts the cells that are wanted before and after a prediction's.
func (c answerColumns) around(prediction []string, id, file, time, undecided, outlier, rejected string) []string {
	all := slices.Concat([]string{id, file, time}, prediction, []string{undecided, outlier, rejected})
	wanted := slices.Concat([]bool{c.id || c.group, c.file, c.time}, slices.Repeat([]bool{true}, len(prediction)),
		[]bool{c.undecided, c.outlier, c.outlier})
	return lists.Pick(all, lists.Where(len(all), func(i int) bool { return wanted[i] }))
}

// An answerSheet holds its lines back, so that a bad matrix leaves no half answer, until there are too many to hold.
type answerSheet struct {
	answerColumns
	out   *csv.Writer
	width int // of a prediction
}

func newAnswerSheet(w io.Writer, spec models.Spec, columns answerColumns) *answerSheet {
	const heldBack = 32 << 20
	header := lists.Map(spec.Outputs(), page.AsText)
	if spec.Classes != nil {
		header = slices.Insert(header, 0, "label")
	}
	s := &answerSheet{columns, csv.NewWriter(bufio.NewWriterSize(w, heldBack)), len(header)}
	// The writer keeps its error.
	_ = s.out.Write(columns.around(header, lists.Either(columns.group, "group", "id"), "file", "time", "undecided", "outlier", "rejected"))
	return s
}

func (s *answerSheet) write(id, file string, a models.Answer) error {
	time := strconv.FormatFloat(a.Time, 'f', -1, 64)
	outlier, rejected := page.Digits(a.Outlier), strconv.FormatBool(a.Rejected)
	cells := s.around(cellsOf(a.Prediction, s.width), page.AsText(id), page.AsText(file), time, strconv.FormatBool(a.Undecided), outlier,
		rejected)
	if len(cells) == 1 && cells[0] == "" { // readers pass over a blank line, and the rows would shift
		cells[0] = "NaN"
	}
	return s.out.Write(cells)
}

func (s *answerSheet) flush() error {
	s.out.Flush()
	return s.out.Error()
}

// cellsOf are empty for a row that was skipped.
func cellsOf(row models.Prediction, columns int) []string {
	switch {
	case row.Outputs == nil:
		return make([]string, columns)
	case row.Probabilities == nil:
		return lists.Map(row.Outputs, page.Digits)
	}
	return append([]string{page.AsText(row.Label)}, lists.Map(row.Probabilities, page.Digits)...)
}

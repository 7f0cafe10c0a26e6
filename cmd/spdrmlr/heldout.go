package main

// cv's held-out predictions, as CSV.

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/atomicfile"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

const heldOutStart = "id,group,fold,true"

var predictionsOutput = output{"--predictions", "a table of held-out predictions", func(path string) bool {
	return bytes.HasPrefix(report.HeadOf(path), []byte(heldOutStart))
}}

// heldOutCSV passes users' text through escaped. A class's or target's column has a prefix, since it might be named id or fold.
func heldOutCSV(v *train.Validation, escaped func(string) string) ([]byte, error) {
	prefixed := func(prefix string, names []string) []string {
		return lists.Map(names, func(name string) string { return prefix + name })
	}
	targets := lists.Map(v.Targets, func(target train.Part) string { return target.Name })
	header := slices.Concat(prefixed("true_", targets), prefixed("predicted_", targets))
	if v.Classes != nil {
		header = append([]string{"true", "predicted"}, prefixed("probability_", v.Classes)...)
	}
	rows := [][]string{append([]string{"id", "group", "fold"}, header...)}
	for _, p := range v.Predictions {
		cells := lists.Map(slices.Concat(p.TrueTargets, p.Outputs), digits)
		if v.Classes != nil {
			cells = append([]string{escaped(p.TrueLabel), escaped(p.Label)}, lists.Map(p.Probabilities, digits)...)
		}
		rows = append(rows, append([]string{escaped(p.ID), escaped(p.Group), strconv.Itoa(p.Fold)}, cells...))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

func (a *app) writePredictions(path string, v *train.Validation) error {
	if path == "" {
		return nil
	}
	text, err := heldOutCSV(v, report.AsText)
	if err != nil {
		return err
	}
	return a.wrote("predictions", path, atomicfile.Write(path, text))
}

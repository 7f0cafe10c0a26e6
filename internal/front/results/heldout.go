package results

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/train"
)

// This file writes the held-out predictions of a cross-validation as CSV.

// HeldOutHeader is the start of the header that HeldOutCSV writes, by which such a file is recognised.
const HeldOutHeader = "id,group,fold,true"

// HeldOutCSV returns the held-out predictions as CSV, with the user's text passed through escaped. The column of a
// class or a target has a prefix, because its name might be "id" or "fold".
func HeldOutCSV(v *train.Validation, escaped func(string) string) ([]byte, error) {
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
		cells := lists.Map(slices.Concat(p.TrueTargets, p.Outputs), page.FormatFloat)
		if v.Classes != nil {
			cells = append([]string{escaped(p.TrueLabel), escaped(p.Label)}, lists.Map(p.Probabilities, page.FormatFloat)...)
		}
		rows = append(rows, append([]string{escaped(p.ID), escaped(p.Group), strconv.Itoa(p.Fold)}, cells...))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

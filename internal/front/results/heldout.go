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

// The held-out predictions of a cross-validation, as CSV.

// HeldOutStart is how such a table begins.
const HeldOutStart = "id,group,fold,true"

// HeldOutCSV passes users' text through escaped. A class's or target's column has a prefix, since it might be named id or fold.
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
		cells := lists.Map(slices.Concat(p.TrueTargets, p.Outputs), page.Digits)
		if v.Classes != nil {
			cells = append([]string{escaped(p.TrueLabel), escaped(p.Label)}, lists.Map(p.Probabilities, page.Digits)...)
		}
		rows = append(rows, append([]string{escaped(p.ID), escaped(p.Group), strconv.Itoa(p.Fold)}, cells...))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

package main

// The tables that the terminal and the report share.

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func partsTable(what string, whole train.Scores, parts []train.Part) report.Table {
	t, shown := report.Table{Header: []string{what, "matrices"}}, measuresOf(whole)
	for _, m := range shown {
		t.Header = append(t.Header, m.name)
	}
	for _, part := range parts {
		row := []string{part.Name, strconv.Itoa(part.Count)}
		for _, m := range shown {
			row = append(row, m.format(m.of(part.Scores)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func foldsTable(v *train.Validation) report.Table {
	parts := make([]train.Part, len(v.Folds))
	for i, fold := range v.Folds {
		parts[i] = train.Part{Name: strconv.Itoa(i + 1), Scores: fold.Scores}
		if len(fold.Groups) == 1 {
			parts[i].Name += " (" + fold.Groups[0] + ")"
		}
	}
	t := partsTable("fold", v.Scores, parts)
	t.Header = append(t.Header, "model")
	for i, fold := range v.Folds {
		t.Rows[i] = append(t.Rows[i], fold.Winner.String())
	}
	return t
}

// Beyond this many classes nobody reads a table or a chart for each.
const mostClassesShown = 40

// More folds than this are one for each of many people, and the JSON has them.
const mostFoldsShown = 60

// errorsTable is the confusion matrix or, with too many classes for that, its largest errors.
func errorsTable(e *train.Evaluation) report.Table {
	if len(e.Classes) > mostClassesShown {
		return commonestErrors(e)
	}
	t := report.Table{Header: append([]string{"true \\ predicted"}, e.Classes...)}
	for class, counts := range e.Confusion {
		total := 0
		for _, count := range counts {
			total += count
		}
		t.Rows = append(t.Rows, append([]string{e.Classes[class]}, lists.Map(counts, strconv.Itoa)...))
		t.Shades = append(t.Shades, lists.Map(counts, func(count int) float64 { return float64(count) / float64(max(total, 1)) }))
	}
	return t
}

func commonestErrors(e *train.Evaluation) report.Table {
	const shown = 20
	type cell struct{ truth, predicted, count int }
	var errors []cell
	for truth, counts := range e.Confusion {
		for predicted, count := range counts {
			if count > 0 && predicted != truth {
				errors = append(errors, cell{truth, predicted, count})
			}
		}
	}
	slices.SortStableFunc(errors, func(a, b cell) int { return b.count - a.count })
	t := report.Table{Header: []string{"commonest errors: true", "predicted", "matrices"}}
	for _, c := range errors[:min(len(errors), shown)] {
		t.Rows = append(t.Rows, []string{e.Classes[c.truth], e.Classes[c.predicted], strconv.Itoa(c.count)})
	}
	return t
}

// families groups the candidates that differ in their penalty alone.
func families(candidates []train.Candidate) (grouped [][]train.Candidate) {
	for i, c := range candidates {
		if i == 0 || c.Family() != candidates[i-1].Family() {
			grouped = append(grouped, nil)
		}
		grouped[len(grouped)-1] = append(grouped[len(grouped)-1], c)
	}
	return grouped
}

func heldOutScore(c train.Candidate, winner train.Candidate, regression bool) string {
	cell := fmt.Sprintf("%s (%s)", decimal(c.LogLoss), percent(c.Accuracy))
	if regression {
		cell = decimal(c.R2)
	}
	if c.String() == winner.String() {
		cell += " *"
	}
	return cell
}

// candidatesTable has a row for each family, and a column for each penalty that any was tried at.
func candidatesTable(candidates []train.Candidate, winner train.Candidate, regression bool) report.Table {
	penalties := lists.Distinct(lists.Map(candidates, func(c train.Candidate) float64 { return c.L2 }))
	slices.Sort(penalties)
	slices.Reverse(penalties)
	t := report.Table{Header: append([]string{"l2 ="}, lists.Map(penalties, func(l2 float64) string { return fmt.Sprint(l2) })...)}
	for _, family := range families(candidates) {
		row := append([]string{family[0].Family()}, make([]string, len(penalties))...)
		for _, c := range family {
			row[1+slices.Index(penalties, c.L2)] = heldOutScore(c, winner, regression)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func embeddingsTable(s *train.Summary, regression bool) (t report.Table) {
	for _, c := range s.Embeddings {
		name := either(c.Embedding == "plain", "plain, ", "") + c.String()
		t.Rows = append(t.Rows, []string{name, heldOutScore(c, train.Candidate{}, regression)})
	}
	return t
}

const optimismNote = "The winner's own score is optimistic, since it was chosen for it: `spdrmlr cv` gives a fair one."

func (a *app) printSearch(s *train.Summary, regression bool) {
	if len(s.Candidates) == 0 {
		return
	}
	measure := either(regression, "R²", "log-loss (and accuracy)")
	if s.Embeddings != nil {
		a.say("Held-out %s of each embedding, under a quick head:", measure)
		a.printTable(embeddingsTable(s, regression))
	}
	if shared := lists.Keep(s.Candidates, func(c train.Candidate) bool { return !c.Personal }); shared != nil {
		a.say("Held-out %s of each candidate%s:", measure, either(s.Winner.Personal, " for strangers", "; * wins"))
		a.printTable(candidatesTable(shared, s.Winner, regression))
	}
	if s.Winner.Personal {
		a.say("Held-out %s of each candidate for known groups, on folds within each; * wins:", measure)
		a.printTable(candidatesTable(s.WithinGroups, s.Winner, regression))
	} else if s.WithinGroups != nil {
		a.say("A head for each group did no better than a shared one, on folds within each.")
	}
	a.say(optimismNote)
}

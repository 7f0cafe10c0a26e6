package results

// The tables that the terminal and the report share.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/train"
)

// PartsTable has a row of scores for each part, such as each group.
func PartsTable(what string, whole train.Scores, parts []train.Part) page.Table {
	t, shown := page.Table{Header: []string{what, "matrices"}}, measuresOf(whole)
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

// FoldsTable has each fold's scores and its model.
func FoldsTable(v *train.Validation) page.Table {
	parts := make([]train.Part, len(v.Folds))
	for i, fold := range v.Folds {
		parts[i] = train.Part{Name: strconv.Itoa(i + 1), Scores: fold.Scores}
		if len(fold.Groups) == 1 {
			parts[i].Name += " (" + fold.Groups[0] + ")"
		}
	}
	t := PartsTable("fold", v.Scores, parts)
	t.Header = append(t.Header, "model")
	for i, fold := range v.Folds {
		t.Rows[i] = append(t.Rows[i], fold.Winner.String())
	}
	return t
}

// Beyond this many classes nobody reads a table or a chart for each.
const mostClassesShown = 40

// MostFoldsShown bounds the table of folds. More are one for each of many people, and the JSON has them.
const MostFoldsShown = 60

// ErrorsTable is the confusion matrix or, with too many classes for that, its largest errors.
func ErrorsTable(e *train.Evaluation) page.Table {
	if len(e.Classes) > mostClassesShown {
		return commonestErrors(e)
	}
	t := page.Table{Header: append([]string{"true \\ predicted"}, e.Classes...)}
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

func commonestErrors(e *train.Evaluation) page.Table {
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
	t := page.Table{Header: []string{"commonest errors: true", "predicted", "matrices"}}
	for _, c := range errors[:min(len(errors), shown)] {
		t.Rows = append(t.Rows, []string{e.Classes[c.truth], e.Classes[c.predicted], strconv.Itoa(c.count)})
	}
	return t
}

// HeldOutScore is a candidate's log-loss and accuracy, or its R².
func HeldOutScore(c train.Candidate, regression bool) string {
	return lists.Either(regression, decimal(c.R2), fmt.Sprintf("%s (%s)", decimal(c.LogLoss), percent(c.Accuracy)))
}

// CandidatesTable has a row for each, and marks the winner.
func CandidatesTable(candidates []train.Candidate, winner train.Candidate, regression bool) page.Table {
	return page.Table{Rows: lists.Map(candidates, func(c train.Candidate) []string {
		return []string{c.String(), HeldOutScore(c, regression) + lists.Either(c.String() == winner.String(), " *", "")}
	})}
}

// EmbeddingsTable has the held-out score of the best members, each by itself.
func EmbeddingsTable(s *train.Summary, regression bool) (t page.Table) {
	const most = 10
	ranked := slices.SortedStableFunc(slices.Values(s.Embeddings), func(a, b train.Candidate) int {
		return cmp.Or(cmp.Compare(a.LogLoss, b.LogLoss), cmp.Compare(b.R2, a.R2))
	})
	for _, c := range ranked[:min(most, len(ranked))] {
		name := c.String() // as in the summary of an older file
		if c.Members != nil {
			name = c.Members[0].Name
		}
		t.Rows = append(t.Rows, []string{name, HeldOutScore(c, regression)})
	}
	return t
}

// OptimismNote goes with every table of the search.
func OptimismNote() string {
	return fmt.Sprintf("The best of many candidates has an optimistic score; %s gives an unbiased one.", option.CrossValidate)
}

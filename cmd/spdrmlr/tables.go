package main

// The tables that the terminal and the report share.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func percent(s train.Score) string {
	if s.IsZero() {
		return "–"
	}
	return fmt.Sprintf("%.1f%%", 100*s)
}

func decimal(s train.Score) string {
	if s.IsZero() {
		return "–"
	}
	return fmt.Sprintf("%.3f", s)
}

func quantity(s train.Score) string { return fmt.Sprintf("%.4g", s) }

// A measure is one of the scores, with what chance would give.
type measure struct {
	name   string
	of     func(train.Scores) train.Score
	chance func(train.Scores) train.Score
	format func(train.Score) string
}

func measuresOf(s train.Scores) []measure {
	always := func(value train.Score) func(train.Scores) train.Score {
		return func(train.Scores) train.Score { return value }
	}
	return slices.DeleteFunc([]measure{
		{"accuracy", func(s train.Scores) train.Score { return s.Accuracy }, func(s train.Scores) train.Score { return s.Chance }, percent},
		{"balanced accuracy", func(s train.Scores) train.Score { return s.BalancedAccuracy }, func(s train.Scores) train.Score { return s.BalancedChance }, percent},
		{"ROC AUC", func(s train.Scores) train.Score { return s.AUC }, always(0.5), decimal},
		{"R²", func(s train.Scores) train.Score { return s.R2 }, always(0), decimal},
		{"mean absolute error", func(s train.Scores) train.Score { return s.MAE }, nil, quantity},
	}, func(m measure) bool { return m.of(s).IsZero() })
}

// scoresLine is like "test accuracy 98.6% (chance 23.8%), balanced accuracy …".
func scoresLine(prefix string, s train.Scores) string {
	var parts []string
	for _, m := range measuresOf(s) {
		part := m.name + " " + m.format(m.of(s))
		if m.chance != nil && s.MAE.IsZero() {
			part += fmt.Sprintf(" (chance %s)", m.format(m.chance(s)))
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("%s%s, on %d matrices", prefix, strings.Join(parts, ", "), s.Count)
}

func partsTable(what string, whole train.Scores, parts []train.Part) report.Table {
	t, measures := report.Table{Header: []string{what, "matrices"}}, measuresOf(whole)
	for _, m := range measures {
		t.Header = append(t.Header, m.name)
	}
	for _, part := range parts {
		row := []string{part.Name, strconv.Itoa(part.Count)}
		for _, m := range measures {
			row = append(row, m.format(m.of(part.Scores)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func foldsTable(v *train.Validation) report.Table {
	parts := make([]train.Part, len(v.Folds))
	for i, fold := range v.Folds {
		if parts[i] = (train.Part{Name: strconv.Itoa(i + 1), Scores: fold.Scores}); len(fold.Groups) == 1 {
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

func confusionTable(e *train.Evaluation) report.Table {
	t := report.Table{Header: append([]string{"true \\ predicted"}, e.Classes...)}
	for class, counts := range e.Confusion {
		row, shades, total := []string{e.Classes[class]}, make([]float64, len(counts)), 0
		for _, count := range counts {
			row, total = append(row, strconv.Itoa(count)), total+count
		}
		for i, count := range counts {
			shades[i] = float64(count) / float64(max(total, 1))
		}
		t.Rows, t.Shades = append(t.Rows, row), append(t.Shades, shades)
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

func candidatesTable(s *train.Summary, regression bool) report.Table {
	t := report.Table{Header: []string{"l2 ="}}
	for i, family := range families(s.Candidates) {
		row := []string{family[0].Family()}
		for _, c := range family {
			cell := fmt.Sprintf("%s (%s)", decimal(c.LogLoss), percent(c.Accuracy))
			if regression {
				cell = decimal(c.R2)
			}
			if c.String() == s.Winner.String() {
				cell += " *"
			}
			if row = append(row, cell); i == 0 {
				t.Header = append(t.Header, fmt.Sprint(c.L2))
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

const optimismNote = "The winner's own score is optimistic, since it was chosen for it: `spdrmlr cv` gives a fair one."

func (a *app) printSearch(s *train.Summary, regression bool) {
	if len(s.Candidates) == 0 {
		return
	}
	a.say("Held-out %s of each candidate; * wins:", map[bool]string{false: "log-loss (and accuracy)", true: "R²"}[regression])
	a.printTable(candidatesTable(s, regression))
	a.say(optimismNote)
}

func (a *app) printRecentred(e *train.Evaluation) {
	if e.Recentred > 0 {
		a.say("%d of them were recentred on their group's stored mean", e.Recentred)
	}
}

func (a *app) printEvaluation(e *train.Evaluation) {
	a.say("%s", scoresLine("", e.Scores))
	a.printRecentred(e)
	if e.Confusion != nil {
		a.printTable(confusionTable(e))
	} else if len(e.Targets) > 1 {
		a.printTable(partsTable("target", e.Scores, e.Targets))
	}
}

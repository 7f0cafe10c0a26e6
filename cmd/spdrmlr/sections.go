package main

// The sections of a report.

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func (on reportOn) scoreSections(x *train.Explanation) []report.Section {
	e := on.evaluation
	scores := report.Section{Title: "Scores", Note: on.protocol, Table: report.Table{Header: []string{"", "score", "95% interval", "chance"}}}
	for _, m := range measuresOf(e.Scores) {
		row := []string{m.name, m.format(m.of(e.Scores)), m.interval(e), "–"}
		if m.chance != nil {
			row[3] = m.format(m.chance(e.Scores))
		}
		scores.Table.Rows = append(scores.Table.Rows, row)
	}
	scores.Items = []string{"The intervals are " + e.Interval.Method + "."}
	if v := on.validation; v != nil && v.Permutations > 0 {
		scores.Items = append(scores.Items, pValueLine(v)+".")
	}
	if e.Recentred > 0 && on.validation == nil {
		scores.Items = append(scores.Items, fmt.Sprintf("%d matrices were recentred on their group's stored mean, which training or "+
			"`spdrmlr calibrate` took from matrices, never from labels. Scoring itself fitted nothing.", e.Recentred))
	}
	sections := []report.Section{scores, errorsSection(e, x)}
	if on.validation != nil {
		sections = append(sections, report.Section{Title: "Folds", Wide: true, Table: foldsTable(on.validation)})
	}
	if e.Groups != nil {
		sections = append(sections, groupsSection(e))
	}
	return sections
}

func errorsSection(e *train.Evaluation, x *train.Explanation) report.Section {
	if e.Confusion != nil {
		section := report.Section{Title: "Confusion matrix", Table: errorsTable(e)}
		if len(e.Classes) <= mostClassesShown {
			section.Note, section.Wide = "Counts, shaded by their share of the true class.", len(e.Classes) > 12
		}
		return section
	}
	section := report.Section{Title: "Predictions", Wide: len(e.Targets) > 1, Table: partsTable("target", e.Scores, e.Targets)}
	for k, target := range e.Targets {
		dots := report.Series{Mark: report.Dots}
		for i := range x.Truth {
			dots.X, dots.Y = append(dots.X, x.Truth[i][k]), append(dots.Y, x.Predicted[i][k])
		}
		ends := []float64{slices.Min(dots.X), slices.Max(dots.X)}
		series := []report.Series{dots, {Mark: report.Dashes, X: ends, Y: ends}}
		section.Charts = append(section.Charts, report.Chart{Caption: target.Name, XLabel: "true", YLabel: "predicted", Series: series})
	}
	return section
}

func groupsSection(e *train.Evaluation) report.Section {
	const mostRows = 8
	section := report.Section{Title: "Scores by group"}
	if len(e.Groups) <= mostRows {
		section.Table = partsTable("group", e.Scores, e.Groups)
		return section
	}
	shown := measuresOf(e.Scores)
	m := shown[0]
	if e.Confusion == nil { // R² needs targets that vary within the group
		m = shown[len(shown)-1]
	}
	chart, bars := report.Chart{XLabel: "group", YLabel: m.name}, report.Series{Mark: report.Bars}
	for _, group := range e.Groups {
		chart.Names, bars.Y = append(chart.Names, group.Name), append(bars.Y, float64(m.of(group.Scores)))
	}
	chart.Series = []report.Series{bars}
	if m.chance != nil {
		chance, ends := float64(m.chance(e.Scores)), []float64{-0.5, float64(len(bars.Y)) - 0.5}
		chart.Series = append(chart.Series, report.Series{Name: "chance", Mark: report.Dashes, X: ends, Y: []float64{chance, chance}})
	}
	section.Charts = []report.Chart{chart}
	return section
}

func (on reportOn) trainingSections() (sections []report.Section) {
	s, where := on.summary, ""
	if s == nil {
		return nil
	}
	if on.validation != nil {
		where = ", in the first fold"
	}
	if len(s.Candidates) > 0 {
		section := searchSection(s, on.evaluation.Confusion == nil)
		section.Title += where
		if on.validation != nil {
			section.Note = "Each fold searches for itself, on its training rows alone."
		}
		sections = append(sections, section)
	}
	if s.Embeddings != nil {
		table := embeddingsTable(s, on.evaluation.Confusion == nil)
		table.Header = []string{"", either(on.evaluation.Confusion == nil, "held-out R²", "held-out log-loss (and accuracy)")}
		note := "Each under a quick head. The scatter and the patterns below show plain covariances, whichever won."
		sections = append(sections, report.Section{Title: "Embeddings" + where, Wide: true, Table: table, Note: note})
	}
	if len(s.Curve) > 1 {
		chart := report.Chart{XLabel: "step", YLabel: "loss", Series: []report.Series{{Name: "training objective", Y: s.Curve}}}
		if s.HeldOutCurve != nil {
			chart.XLabel, chart.Series = "epoch", append(chart.Series, report.Series{Name: "held-out loss", Y: s.HeldOutCurve})
		}
		sections = append(sections, report.Section{Title: "Training curve" + where, Charts: []report.Chart{chart}})
	}
	return sections
}

func searchSection(s *train.Summary, regression bool) report.Section {
	chart := report.Chart{XLabel: "l2", YLabel: "held-out log-loss", LogX: true}
	height := func(c train.Candidate) float64 { return float64(c.LogLoss) }
	if regression {
		chart.YLabel, height = "held-out R²", func(c train.Candidate) float64 { return float64(c.R2) }
	}
	// Only those that were scored on the same folds can be compared, and a chart has few colours.
	rivals := lists.Keep(s.Candidates, func(c train.Candidate) bool {
		return c.Personal == s.Winner.Personal && c.Embedding == s.Winner.Embedding
	})
	grouped, bars := families(rivals), report.Series{Mark: report.Bars}
	for i, family := range grouped {
		series := report.Series{Name: family[0].Family()}
		for _, c := range family {
			series.X, series.Y = append(series.X, c.L2), append(series.Y, height(c))
		}
		if family[0].Recentred {
			series.Mark = report.Dashes
		}
		chart.Series = append(chart.Series, series)
		chart.Names, bars.Y = append(chart.Names, strconv.Itoa(i+1)), append(bars.Y, series.Y[0])
	}
	section := report.Section{Title: "The search", Note: optimismNote}
	if len(grouped) < len(rivals) {
		winner := report.Series{Name: "winner", Mark: report.Marker, X: []float64{s.Winner.L2}, Y: []float64{height(s.Winner)}}
		chart.Names, chart.Series = nil, append(chart.Series, winner)
	} else { // one penalty makes no line
		for i, series := range chart.Series {
			section.Items = append(section.Items, fmt.Sprintf("%d: %s", i+1, series.Name))
		}
		chart.XLabel, chart.LogX, chart.Series = "candidate", false, []report.Series{bars}
	}
	section.Charts = []report.Chart{chart}
	return section
}

func tangentSection(e *train.Evaluation, x *train.Explanation) report.Section {
	names, kinds := e.Classes, x.Class
	switch {
	case kinds == nil:
		names, kinds = thirds(e.Targets[0].Name, x.Truth)
	case len(names) > mostClassesShown: // more than there are colours
		names, kinds = []string{""}, make([]int, len(kinds))
	}
	axis := func(k int) string { return fmt.Sprintf("axis %d (%.0f%% of the variance)", k+1, 100*x.Shares[k]) }
	chart := report.Chart{XLabel: axis(0), YLabel: axis(1)}
	for _, name := range names {
		chart.Series = append(chart.Series, report.Series{Name: name, Mark: report.Dots})
	}
	for i, point := range x.Points {
		series := &chart.Series[kinds[i]]
		series.X, series.Y = append(series.X, point[0]), append(series.Y, point[1])
	}
	return report.Section{Title: "The data in two tangent dimensions", Charts: []report.Chart{chart},
		Note: fmt.Sprintf("%d matrices on the principal axes of the tangent space at their mean. The axes know no labels.", len(x.Points))}
}

// thirds sorts rows by their first target.
func thirds(name string, targets [][]float64) (names []string, kinds []int) {
	sorted := slices.SortedFunc(slices.Values(targets), slices.Compare)
	for _, row := range targets {
		place, _ := slices.BinarySearchFunc(sorted, row, slices.Compare)
		kinds = append(kinds, 3*place/len(sorted))
	}
	return []string{"low " + name, "middle", "high"}, kinds
}

func patternSection(e *train.Evaluation, x *train.Explanation) report.Section {
	section := report.Section{Title: "Patterns over the channels", Wide: true,
		Note: "The source whose power varies most with each prediction. " +
			"A bar is its amplitude in a channel, relative to that channel's own; the overall sign is arbitrary."}
	if len(x.Patterns) > mostClassesShown {
		section.Items = []string{fmt.Sprintf("These are the first %d of %d.", mostClassesShown, len(x.Patterns))}
	}
	names := x.Channels
	if names == nil {
		for _, channel := range x.Kept {
			names = append(names, strconv.Itoa(channel))
		}
	}
	for _, pattern := range x.Patterns[:min(len(x.Patterns), mostClassesShown)] {
		caption := fmt.Sprintf("%s: this source is %s", pattern.Name, either(pattern.Stronger, "stronger", "weaker"))
		if e.Confusion == nil {
			caption += " as it rises"
		}
		bars := []report.Series{{Mark: report.Bars, Y: pattern.Gains}}
		section.Charts = append(section.Charts, report.Chart{Caption: caption, Names: names, Small: true, Series: bars})
	}
	return section
}

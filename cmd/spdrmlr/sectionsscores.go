package main

// A report's sections on how well the model did.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func (on reportOn) scoreSections() []report.Section {
	e, x, v := on.evaluation, on.explanation, on.validation
	sections := []report.Section{on.scoresSection(), errorsSection(e, x)}
	if x.ROC != nil {
		sections = append(sections, rocSection(x), on.reliabilitySection())
	}
	if v != nil && len(v.PermutationScores) > 1 {
		sections = append(sections, permutationsSection(v))
	}
	if v != nil && (v.Baselines != nil || v.ConfoundsOnly != nil) {
		sections = append(sections, report.Section{Title: "Comparisons", Wide: true, Table: comparisonsTable(v), Note: comparisonsNote(v)})
	}
	return sections
}

func (on reportOn) partSections() (sections []report.Section) {
	e, v := on.evaluation, on.validation
	showsFolds := v != nil && len(v.Folds) <= mostFoldsShown
	if showsFolds {
		sections = append(sections, report.Section{Title: "Folds", Wide: true, Table: foldsTable(v)})
	}
	if repeatsFolds := showsFolds && len(v.Folds) == len(e.Groups) && len(e.Groups) <= mostGroupsListed; groupsHaveScores(e) && !repeatsFolds {
		sections = append(sections, groupsSection(e))
	}
	return sections
}

func one(name string, drawing report.Drawing) []report.Figure {
	return []report.Figure{{Name: name, Drawing: drawing}}
}

func (on reportOn) scoresSection() report.Section {
	e := on.evaluation
	section := report.Section{Title: "Scores", Note: on.protocol, Table: report.Table{Header: []string{"", "score", "95% interval", "chance"}}}
	section.Items = []string{"The intervals are " + e.Interval.Method + "."}
	for _, m := range slices.Concat(measuresOf(e.Scores), furtherMeasuresOf(e.Scores)) {
		row := []string{m.name, m.format(m.of(e.Scores)), m.interval(e), "–"}
		if m.chance != nil {
			row[3] = m.format(m.chance(e.Scores))
		}
		if groupsHaveScores(e) {
			row = append(row, m.overGroups(e.OverGroups))
		}
		section.Table.Rows = append(section.Table.Rows, row)
	}
	if groupsHaveScores(e) {
		section.Table.Header = append(section.Table.Header, "over groups")
		section.Items = append(section.Items, fmt.Sprintf("A score pools all matrices. Beside it are the mean and the standard deviation "+
			"of the %d groups' own.", len(e.Groups)))
	}
	if v := on.validation; v != nil && v.Permutations > 0 {
		section.Items = append(section.Items, pValueLine(v)+".")
	}
	if e.Recentred > 0 && on.validation == nil {
		section.Items = append(section.Items, fmt.Sprintf("%d matrices were recentred on their group's stored mean, which training or "+
			"`spdrmlr calibrate` took from matrices, never from labels. Scoring itself fitted nothing.", e.Recentred))
	}
	return section
}

func errorsSection(e *train.Evaluation, x *train.Explanation) report.Section {
	if e.Confusion != nil {
		section := report.Section{Title: "Confusion matrix", Table: errorsTable(e)}
		if len(e.Classes) <= mostClassesShown {
			section.Note, section.Wide = "Counts, shaded by their share of the true class.", len(e.Classes) > 12
		}
		return section
	}
	section := report.Section{Title: "Predictions"}
	if len(e.Targets) > 1 {
		section.Wide, section.Table = true, partsTable("target", e.Scores, e.Targets)
	}
	for k, target := range e.Targets {
		dots := report.Series{Mark: report.Dots}
		for i := range x.Truth {
			dots.X, dots.Y = append(dots.X, x.Truth[i][k]), append(dots.Y, x.Predicted[i][k])
		}
		ends := []float64{slices.Min(dots.X), slices.Max(dots.X)}
		series := []report.Series{dots, {Mark: report.Guide, X: ends, Y: ends}}
		chart := report.Chart{XLabel: "true", YLabel: "predicted", Series: series}
		section.Figures = append(section.Figures, report.Figure{Name: fmt.Sprint("predictions-", k+1), Caption: target.Name, Drawing: chart})
	}
	return section
}

var unit = [2]float64{0, 1}

func diagonal(name string) report.Series {
	return report.Series{Name: name, Mark: report.Guide, X: unit[:], Y: unit[:]}
}

func linesOf(curves []train.Curve) []report.Series {
	return lists.Map(curves, func(c train.Curve) report.Series { return report.Series{Name: c.Name, X: c.X, Y: c.Y} })
}

func rocSection(x *train.Explanation) report.Section {
	chart := report.Chart{XLabel: "false positive rate", YLabel: "true positive rate", Series: append(linesOf(x.ROC), diagonal("chance"))}
	note := either(len(x.ROC) == 1, "The class that is named counts as positive.", "Each class against the rest, for at most eight.")
	return report.Section{Title: "ROC curve", Note: note, Figures: one("roc", chart)}
}

func (on reportOn) reliabilitySection() report.Section {
	found := on.explanation.Reliability
	curve := report.Series{Name: cmp.Or(found.Name, "the predicted class"), Mark: report.LineAndDots, X: found.X, Y: found.Y}
	chart := report.Chart{XLabel: "predicted probability", YLabel: "observed share", Series: []report.Series{curve, diagonal("perfect")}}
	note := "Each point stands for an equal share of the predictions."
	if on.summary != nil && on.summary.ClassWeight == "balanced" {
		note += " The classes were weighted to count equally, so a rare one's probability is too high unless `--prior` converts it."
	}
	return report.Section{Title: "Reliability", Note: note, Figures: one("reliability", chart)}
}

func permutationsSection(v *train.Validation) report.Section {
	name, observed := "balanced accuracy", float64(v.BalancedAccuracy)
	if v.Confusion == nil {
		name, observed = "R²", float64(v.R2)
	}
	bars := report.Histogram("shuffled labels", v.PermutationScores)
	truth := report.Series{Name: "true labels", X: []float64{observed, observed}, Y: []float64{0, slices.Max(bars.Y)}}
	chart := report.Chart{XLabel: name, YLabel: "permutations", Series: []report.Series{bars, truth}}
	return report.Section{Title: "Permutations", Note: pValueLine(v) + ".", Figures: one("permutations", chart)}
}

const mostGroupsListed = 8

// groupsSection has a table for a few groups, a bar each for more, and a histogram for many.
func groupsSection(e *train.Evaluation) report.Section {
	const mostBars = 40
	section := report.Section{Title: "Scores by group"}
	if len(e.Groups) <= mostGroupsListed {
		section.Table = partsTable("group", e.Scores, e.Groups)
		return section
	}
	shown := measuresOf(e.Scores)
	m := shown[0]
	if e.Confusion == nil { // R² needs targets that vary within the group
		m = shown[len(shown)-1]
	}
	scores := lists.Map(e.Groups, func(group train.Part) float64 { return float64(m.of(group.Scores)) })
	if len(scores) > mostBars {
		section.Figures = one("groups", report.Chart{XLabel: m.name, YLabel: "groups", Series: []report.Series{report.Histogram("", scores)}})
		return section
	}
	chart := report.Chart{XLabel: "group", YLabel: m.name, Series: []report.Series{{Mark: report.Bars, Y: scores}}}
	chart.Names = lists.Map(e.Groups, func(group train.Part) string { return group.Name })
	if m.chance != nil {
		chart.YRange = unit
		chance, ends := float64(m.chance(e.Scores)), []float64{-0.5, float64(len(scores)) - 0.5}
		chart.Series = append(chart.Series, report.Series{Name: "chance", Mark: report.Dashes, X: ends, Y: []float64{chance, chance}})
	}
	section.Figures = one("groups", chart)
	return section
}

package results

// The scores, and how they are written.

import (
	"fmt"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/train"
)

func percent(s train.Score) string {
	if s.IsNaN() {
		return "–"
	}
	return fmt.Sprintf("%.1f%%", 100*s)
}

func decimal(s train.Score) string {
	if s.IsNaN() {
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

func always(value train.Score) func(train.Scores) train.Score {
	return func(train.Scores) train.Score { return value }
}

var measures = []measure{
	{
		name: "accuracy", format: percent,
		of:     func(s train.Scores) train.Score { return s.Accuracy },
		chance: func(s train.Scores) train.Score { return s.Chance },
	},
	{
		name: "balanced accuracy", format: percent,
		of:     func(s train.Scores) train.Score { return s.BalancedAccuracy },
		chance: func(s train.Scores) train.Score { return s.BalancedChance },
	},
	{name: "ROC AUC", format: decimal, of: func(s train.Scores) train.Score { return s.AUC }, chance: always(0.5)},
	{name: "R²", format: decimal, of: func(s train.Scores) train.Score { return s.R2 }, chance: always(0)},
	{name: "mean absolute error", format: quantity, of: func(s train.Scores) train.Score { return s.MAE }},
}

// furtherMeasures are shown for the whole, and not for each part.
var furtherMeasures = []measure{
	{name: "sensitivity", format: percent, of: func(s train.Scores) train.Score { return s.Sensitivity }},
	{name: "specificity", format: percent, of: func(s train.Scores) train.Score { return s.Specificity }},
	{name: "Cohen's kappa", format: decimal, of: func(s train.Scores) train.Score { return s.Kappa }, chance: always(0)},
	{name: "Brier score", format: decimal, of: func(s train.Scores) train.Score { return s.Brier }},
}

func applying(all []measure, s train.Scores) []measure {
	return lists.Keep(all, func(m measure) bool { return !m.of(s).IsNaN() })
}

func measuresOf(s train.Scores) []measure        { return applying(measures, s) }
func furtherMeasuresOf(s train.Scores) []measure { return applying(furtherMeasures, s) }

// ScoresLine is like "test accuracy 98.6% (chance 23.8%), balanced accuracy …".
func ScoresLine(prefix string, s train.Scores) string {
	return fmt.Sprintf("%s%s, on %d matrices", prefix, besideChance(s), s.Count)
}

func besideChance(s train.Scores) string {
	var parts []string
	for _, m := range measuresOf(s) {
		part := m.name + " " + m.format(m.of(s))
		if m.chance != nil && s.MAE.IsNaN() {
			part += fmt.Sprintf(" (chance %s)", m.format(m.chance(s)))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (m measure) interval(i train.Interval) string {
	return m.format(m.of(i.Low)) + " to " + m.format(m.of(i.High))
}

// The words for what each of two intervals means.
const forOthers, forTheSame = "what to expect in new groups like these", "what to expect in more trials of the same groups"

func (m measure) overGroups(over *train.OverGroups) string {
	if m.of(over.Mean).IsNaN() {
		return "–"
	}
	return m.format(m.of(over.Mean)) + " ± " + m.format(m.of(over.Std))
}

// groupsHaveScores is false where most groups have too few rows for one, such as a single scan.
func groupsHaveScores(e *train.Evaluation) bool {
	const fewestRows = 4
	return e.OverGroups != nil && 2*lists.Count(e.Groups, func(group train.Part) bool { return group.Count >= fewestRows }) > len(e.Groups)
}

func eachOf(shown []measure, value func(measure) string) string {
	return strings.Join(lists.Map(shown, func(m measure) string { return m.name + " " + value(m) }), ", ")
}

// DetailLines has the intervals, the further scores, and the spread over the groups.
func DetailLines(e *train.Evaluation) []string {
	line := func(i train.Interval, meaning string) string {
		ends := eachOf(measuresOf(e.Scores), func(m measure) string { return m.interval(i) })
		return fmt.Sprintf("95%% intervals, %s%s: %s", i.Method, meaning, ends)
	}
	lines := []string{line(e.Interval, "")}
	if e.TrialInterval != nil {
		lines = []string{line(e.Interval, " ("+forOthers+")"), line(*e.TrialInterval, " ("+forTheSame+")")}
	}
	if further := furtherMeasuresOf(e.Scores); further != nil {
		lines = append(lines, eachOf(further, func(m measure) string { return m.format(m.of(e.Scores)) }))
	}
	lines = append(lines, decisionLines(e)...)
	if groupsHaveScores(e) {
		spreads := eachOf(applying(measures, e.OverGroups.Mean), func(m measure) string { return m.overGroups(e.OverGroups) })
		lines = append(lines, fmt.Sprintf("mean ± standard deviation over the %d groups: %s", len(e.Groups), spreads))
	}
	return lines
}

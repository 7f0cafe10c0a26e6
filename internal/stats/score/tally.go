package score

import (
	"math"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// A Tally has the scores that candidates are ranked by. The zero value has none, and gives NaN for each.
type Tally struct {
	scores       Scores
	balancedLoss float64
}

// TallyOf scores one or more outcomes.
func TallyOf(outcomes []Outcome) Tally {
	return Tally{Of(outcomes), meanOverClasses(outcomes, lists.Map(outcomes, func(o Outcome) float64 { return o.Loss }))}
}

// Scores are those of the outcomes. With balanced, every class has the same say in the log-loss.
func (t Tally) Scores(balanced bool) Scores {
	if t.scores.Count == 0 {
		return None()
	}
	if balanced && !math.IsNaN(float64(t.scores.LogLoss)) {
		t.scores.LogLoss = Score(t.balancedLoss)
	}
	return t.scores
}

// Loss is what fits are compared by: the log-loss, or 1 − R².
func (t Tally) Loss(balanced bool) float64 {
	s := t.Scores(balanced)
	return float64(lists.Either(s.Accuracy.IsNaN(), 1-s.R2, s.LogLoss))
}

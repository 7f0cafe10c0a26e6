package train

import (
	"encoding/json"

	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/stats/score"
)

// A Score is NaN where it does not apply. JSON leaves it out then, and reading that JSON gives NaN again.
type Score float64

// IsZero tells encoding/json that the score does not apply.
func (s Score) IsZero() bool { return !ops.Finite(float64(s)) }

// Scores measure predictions against the truth. Accuracies are fractions.
type Scores struct {
	Count int `json:"count"`

	Accuracy Score `json:"accuracy,omitzero"`
	// Chance is the accuracy of always naming the commonest class.
	Chance Score `json:"chance,omitzero"`
	// BalancedAccuracy is the mean recall of the classes that occur, and BalancedChance one over their number.
	BalancedAccuracy Score `json:"balanced_accuracy,omitzero"`
	BalancedChance   Score `json:"balanced_chance,omitzero"`
	AUC              Score `json:"roc_auc,omitzero"` // for two classes
	LogLoss          Score `json:"log_loss,omitzero"`
	Kappa            Score `json:"kappa,omitzero"` // Cohen's
	// Brier is the mean squared error of the probabilities, summed over the classes, and halved for two, as in scikit-learn.
	Brier Score `json:"brier,omitzero"`

	// Sensitivity and Specificity are for two classes: the share that is recognised of the positive class, and of the other.
	Sensitivity Score `json:"sensitivity,omitzero"`
	Specificity Score `json:"specificity,omitzero"`

	// R2 and MAE, the mean absolute error, are averaged over a regressor's targets.
	R2  Score `json:"r2,omitzero"`
	MAE Score `json:"mae,omitzero"`
}

func scoresOf(count int, s score.Scores) Scores {
	return Scores{
		Count:    count,
		Accuracy: Score(s.Accuracy), Chance: Score(s.Chance),
		BalancedAccuracy: Score(s.BalancedAccuracy), BalancedChance: Score(s.BalancedChance),
		AUC: Score(s.AUC), LogLoss: Score(s.LogLoss), Kappa: Score(s.Kappa), Brier: Score(s.Brier),
		Sensitivity: Score(s.Sensitivity), Specificity: Score(s.Specificity),
		R2: Score(s.R2), MAE: Score(s.MAE),
	}
}

func measure(outcomes []score.Outcome) Scores { return scoresOf(len(outcomes), score.Of(outcomes)) }

// UnmarshalJSON reads a score that was left out as NaN.
func (s *Scores) UnmarshalJSON(data []byte) error {
	type plain Scores
	*s = scoresOf(0, score.None())
	return json.Unmarshal(data, (*plain)(s))
}

// OverGroups has the mean and the sample standard deviation of each score over the groups that have it. Every group counts alike.
type OverGroups struct {
	Mean Scores `json:"mean"`
	Std  Scores `json:"std"`
}

// all lists the scores.
func (s *Scores) all() []*Score {
	return []*Score{&s.Accuracy, &s.Chance, &s.BalancedAccuracy, &s.BalancedChance, &s.AUC, &s.LogLoss, &s.Kappa, &s.Brier,
		&s.Sensitivity, &s.Specificity, &s.R2, &s.MAE}
}

// overGroups is nil for fewer than two. Its Counts are of the groups.
func overGroups(groups []Part) *OverGroups {
	if len(groups) < 2 {
		return nil
	}
	over := &OverGroups{scoresOf(len(groups), score.None()), scoresOf(len(groups), score.None())}
	for k := range over.Mean.all() {
		values := lists.Keep(lists.Map(groups, func(group Part) float64 { return float64(*group.all()[k]) }), ops.Finite)
		if len(values) > 1 {
			mean, std := stat.MeanStdDev(values, nil)
			*over.Mean.all()[k], *over.Std.all()[k] = Score(mean), Score(std)
		}
	}
	return over
}

package train

import (
	"encoding/json"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/score"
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

	// R2 and MAE, the mean absolute error, are averaged over a regressor's targets.
	R2  Score `json:"r2,omitzero"`
	MAE Score `json:"mae,omitzero"`
}

func scoresOf(count int, s score.Scores) Scores {
	return Scores{
		Count:    count,
		Accuracy: Score(s.Accuracy), Chance: Score(s.Chance),
		BalancedAccuracy: Score(s.BalancedAccuracy), BalancedChance: Score(s.BalancedChance),
		AUC: Score(s.AUC), LogLoss: Score(s.LogLoss),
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

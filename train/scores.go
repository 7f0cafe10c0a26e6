package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// A Score is NaN where it does not apply, and JSON then leaves it out.
type Score float64

var noScore = Score(math.NaN())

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

// scores takes logits or predicted targets. Classes past the logits' are those that the model does not know.
func (x examples) scores(outputs [][]float64) Scores {
	s := Scores{len(outputs), noScore, noScore, noScore, noScore, noScore, noScore, noScore, noScore}
	if x.class == nil {
		s.R2, s.MAE = 0, 0
		for k := range x.outputs {
			r2, mae := regressionScores(column(x.values, k), column(outputs, k))
			s.R2, s.MAE = s.R2+r2/Score(len(x.outputs)), s.MAE+mae/Score(len(x.outputs))
		}
		return s
	}
	counts, hits := x.counts(), make([]float64, len(x.outputs))
	for row, class := range x.class {
		if floats.MaxIdx(outputs[row]) == class {
			hits[class]++
		}
	}
	var recalls []float64
	for class, count := range counts {
		if count > 0 {
			recalls = append(recalls, hits[class]/float64(count))
		}
	}
	s.Accuracy, s.Chance = Score(floats.Sum(hits))/Score(s.Count), Score(slices.Max(counts))/Score(s.Count)
	s.BalancedAccuracy, s.BalancedChance = Score(stat.Mean(recalls, nil)), 1/Score(len(recalls))
	if len(x.outputs) == len(outputs[0]) {
		if s.LogLoss = x.logLoss(outputs, nil); len(x.outputs) == 2 && len(recalls) == 2 {
			s.AUC = x.auc(outputs)
		}
	}
	return s
}

func regressionScores(truth, predicted []float64) (r2, mae Score) {
	return Score(stat.RSquaredFrom(predicted, truth, nil)), Score(floats.Distance(truth, predicted, 1) / float64(len(truth)))
}

func (x examples) logLoss(logits [][]float64, classWeights []float64) Score {
	losses := make([]float64, len(logits))
	for row, class := range x.class {
		losses[row] = floats.LogSumExp(logits[row]) - logits[row][class]
	}
	return Score(stat.Mean(losses, lists.Pick(classWeights, x.class)))
}

func (x examples) auc(logits [][]float64) Score {
	margins, positive := make([]float64, len(logits)), make([]bool, len(logits))
	for row, class := range x.class {
		margins[row], positive[row] = logits[row][1]-logits[row][0], class == 1
	}
	stat.SortWeightedLabeled(margins, positive, nil)
	hitRates, falseRates, _ := stat.ROC(nil, margins, positive, nil)
	return Score(integrate.Trapezoidal(falseRates, hitRates))
}

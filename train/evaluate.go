package train

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// An Evaluation is the scores of predictions, overall and in parts.
type Evaluation struct {
	Scores
	// Confusion counts the matrices of each true class, a row each, by their predicted class.
	Classes   []string `json:"classes,omitempty"`
	Confusion [][]int  `json:"confusion,omitempty"`
	Targets   []Part   `json:"targets,omitempty"`
	Groups    []Part   `json:"groups,omitempty"`
	// Recentred counts the matrices that were whitened by a stored mean.
	Recentred int      `json:"recentred_matrices"`
	Warnings  []string `json:"warnings"`

	truth   examples
	outputs [][]float64
}

// A Part is the scores of one group or one target.
type Part struct {
	Name string `json:"name"`
	Scores
}

// Evaluate scores a model on a labelled set. A label that the model does not know counts as an error.
func Evaluate(ctx context.Context, m *models.Model, set *dataset.Set, options models.PredictOptions) (*Evaluation, error) {
	if err := set.CheckLabelled(); err != nil {
		return nil, err
	}
	x, warnings, err := examplesFor(m.Spec(), set)
	if err != nil {
		return nil, err
	}
	predictions, err := m.Predict(ctx, set, options)
	if err != nil {
		return nil, err
	}
	rows := without(set.Len(), rowsOf(predictions.Faults))
	if len(rows) == 0 {
		return nil, fmt.Errorf("every matrix is bad: %w", predictions.Faults[0])
	}
	result := newEvaluation(x.subset(rows), lists.Pick(outputsOf(predictions), rows))
	result.Recentred, result.Warnings = predictions.Recentred, append(result.Warnings, slices.Concat(set.Warnings, warnings, predictions.Warnings)...)
	return result, nil
}

func outputsOf(predictions *models.Predictions) [][]float64 {
	outputs := make([][]float64, len(predictions.Rows))
	for i, row := range predictions.Rows {
		outputs[i] = row.Outputs
	}
	return outputs
}

func examplesFor(spec models.Spec, set *dataset.Set) (x examples, warnings []string, err error) {
	x = examples{Set: set, outputs: spec.Outputs()}
	if spec.Classes == nil {
		if x.values, err = targetsOf(set); err == nil && len(x.values[0]) != len(x.outputs) {
			err = fmt.Errorf("%s has %d targets, but the model predicts %d: %q", set.Name(), len(x.values[0]), len(x.outputs), x.outputs)
		}
		if err == nil && slices.Equal(distinct(set.TargetNames), distinct(x.outputs)) {
			order := indicesIn(set.TargetNames, x.outputs)
			for row, values := range x.values {
				x.values[row] = lists.Pick(values, order)
			}
		}
		return x, nil, err
	}
	labels := distinct(set.Labels)
	unknown := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(spec.Classes, label) })
	const shown = 12
	if len(unknown) == len(labels) || len(unknown) > maxClasses {
		return x, nil, fmt.Errorf("%s: the labels %q are not the model's classes, %q; label it as the training set was", set.Name(), unknown[:min(len(unknown), shown)], spec.Classes)
	}
	if len(unknown) > 0 {
		warnings = []string{fmt.Sprintf("%s: the model does not know the labels %q, so their matrices count as errors", set.Name(), unknown[:min(len(unknown), shown)])}
	}
	x.outputs = append(x.outputs, unknown...)
	x.class = indicesIn(x.outputs, set.Labels)
	return x, warnings, nil
}

func newEvaluation(x examples, outputs [][]float64) *Evaluation {
	result := &Evaluation{Scores: x.scores(outputs), Warnings: []string{}, truth: x, outputs: outputs}
	for _, rows := range x.groupRows() {
		result.Groups = append(result.Groups, Part{x.Groups[rows[0]], x.subset(rows).scores(lists.Pick(outputs, rows))})
	}
	if x.class == nil {
		for k, name := range x.outputs {
			part := Part{name, result.Scores}
			part.R2, part.MAE = regressionScores(column(x.values, k), column(outputs, k))
			result.Targets = append(result.Targets, part)
		}
		return result
	}
	result.Classes, result.Confusion = x.outputs, make([][]int, len(x.outputs))
	for class := range result.Confusion {
		result.Confusion[class] = make([]int, len(x.outputs))
	}
	for row, class := range x.class {
		result.Confusion[class][floats.MaxIdx(outputs[row])]++
	}
	return result
}

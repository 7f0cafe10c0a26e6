package models

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// A GroupPrediction is one decision for a person or a recording, from the mean logits or targets of its rows.
type GroupPrediction struct {
	Group string
	// Rows counts those that were not skipped. Without any, the Prediction is empty.
	Rows int
	Prediction
}

// PredictByGroup answers once for each of the set's groups, in the order in which they first appear. It also returns warnings.
func (m *Model) PredictByGroup(ctx context.Context, set *dataset.Set, options PredictOptions) ([]GroupPrediction, []string, error) {
	groups := set.Groups
	if len(groups) == 0 && options.Group != "" {
		groups = allOf(set, m.personNamed(options.Group)).Groups
	}
	if len(groups) == 0 {
		return nil, nil, message.BadData(set.Name(), "it does not say which subject each trial is from; name the groups with %s",
			option.AnyGroups)
	}
	places, names := lists.Number(groups)
	all := lists.Map(names, func(name string) GroupPrediction { return GroupPrediction{Group: name} })
	sums := lists.Map(names, func(string) []float64 { return make([]float64, len(m.spec.Outputs())) })
	result, err := m.PredictEach(ctx, set, options, func(first int, rows []Prediction) error {
		for i, row := range rows {
			if place := places[first+i]; row.Outputs != nil {
				floats.Add(sums[place], row.Outputs)
				all[place].Rows++
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	for i, sum := range sums {
		if all[i].Rows > 0 {
			all[i].Prediction = m.spec.prediction(floats.ScaleTo(sum, 1/float64(all[i].Rows), sum), options.Threshold)
		}
	}
	return all, result.Warnings, nil
}

package models

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// asGroup returns the rows as those of one stored group, if one is named. A session's name alone will do, where only one group
// has such a session.
func (s Spec) asGroup(set *dataset.Set, name string) (*dataset.Set, error) {
	if name == "" {
		return set, nil
	}
	if !slices.Contains(s.Groups, name) {
		sessions := lists.Keep(s.Groups, func(full string) bool { return strings.HasSuffix(full, "/"+name) })
		if len(sessions) != 1 {
			return nil, problem.Option("PredictOptions.Group", name,
				"the model has no mean for that group, only for %s: store one with Model.Calibrate, or name no group", lists.Quote(s.Groups))
		}
		name = sessions[0]
	}
	named := *set
	named.Groups, named.Sessions = slices.Repeat([]string{name}, set.Len()), nil
	return &named, nil
}

// Calibrate returns a new model that also holds the Fréchet mean of a set, as that of options.Group, and any warnings.
// It reads no labels, and assumes that the set mixes the classes about as the training set did.
func (m *Model) Calibrate(ctx context.Context, set *dataset.Set, options PredictOptions) (_ *Model, warnings []string, err error) {
	defer guard.Catch(&err)
	if options.Group == "" {
		return nil, nil, problem.Option("PredictOptions.Group", nil, "calibration needs a name for the group")
	}
	if err := set.Check(); err != nil {
		return nil, nil, err
	}
	pipelines, err := m.withRecentring()
	if err != nil {
		return nil, nil, err
	}
	stages := slices.Clone(pipelines[0].Stages)
	recentring, at := stage.Find[*stage.Recentring](stages)
	matrices, faults, err := throughStages(m.env(ctx), stages[:at], set)
	if err != nil {
		return nil, nil, err
	}
	if faults != nil && (!options.SkipBad || len(faults) == set.Len()) {
		return nil, nil, faults.RefuseAmong(set.Len())
	}
	matrices = lists.Keep(matrices, func(x []float64) bool { return x != nil })
	mean, err := manifold.NewAverager(m.target.Backend, m.target.DType, 1).Mean(ctx, matrices, 1e-8)
	if err != nil {
		return nil, nil, problem.Data(set.Name(), "%w", err)
	}
	stages[at] = recentring.WithMeans([]string{options.Group}, [][]float64{mean.Matrix})
	pipelines[0].Stages = stages

	warnings = faults.Skipped()
	if enough := max(10, 2*len(m.spec.Classes)); len(matrices) < enough {
		warnings = append(warnings, fmt.Sprintf("a mean of %d matrices can do more harm than good: give at least %d, with every class among them",
			len(matrices), enough))
	}
	if slices.Contains(m.spec.Groups, options.Group) {
		warnings = append(warnings, fmt.Sprintf("the stored mean of the group %q is replaced", options.Group))
	}
	calibrated, err := assemble(m.target.Backend, m.spec, pipelines)
	return calibrated, warnings, err
}

// withRecentring returns a copy of the pipelines in which the first recentres. A model that has no such one gets one that moves
// a group's mean to the training set's, ahead of the plain classifier.
func (m *Model) withRecentring() (pipeline.Fitted, error) {
	if m.spec.Groups != nil {
		return slices.Clone(m.pipelines), nil
	}
	plain := m.pipelines[0]
	units, at := stage.Find[*stage.Units](plain.Stages)
	if plain.Mean.Data == nil || units == nil {
		return nil, problem.Data("the model", "it was imported and does not know its training set's mean, so it cannot be calibrated")
	}
	known := pipeline.Pipeline{Stages: slices.Clone(plain.Stages), Head: plain.Head}
	known.Stages[at] = &stage.Recentring{Units: *units, Centre: plain.Mean}
	return append(pipeline.Fitted{known}, m.pipelines...), nil
}

package models

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// groupsOf returns each matrix's index among the stored groups, or noGroup.
func (m *Model) groupsOf(set *dataset.Set, named string) ([]int, error) {
	if named != "" {
		group, err := m.groupNamed(named)
		return slices.Repeat([]int{group}, set.Len()), err
	}
	groups, found := slices.Repeat([]int{noGroup}, set.Len()), map[string]int{}
	for i, name := range set.Recordings() {
		group, seen := found[name]
		if !seen {
			if group = slices.Index(m.spec.Groups, name); group == noGroup && set.Groups != nil {
				group = slices.Index(m.spec.Groups, set.Groups[i]) // a mean for all the group's sessions
			}
			found[name] = group
		}
		groups[i] = group
	}
	return groups, nil
}

// groupNamed also takes a session's name alone, where only one group has such a session.
func (m *Model) groupNamed(name string) (int, error) {
	stored := m.spec.Groups
	if group := slices.Index(stored, name); group >= 0 {
		return group, nil
	}
	isSession := func(full string) bool { return strings.HasSuffix(full, "/"+name) }
	if group := slices.IndexFunc(stored, isSession); group >= 0 && !slices.ContainsFunc(stored[group+1:], isSession) {
		return group, nil
	}
	return noGroup, fmt.Errorf("the model has no mean for the group %q, only for %q: store one with `spdrmlr calibrate`, or leave out --group", name, stored[:min(len(stored), 30)])
}

// Calibrate returns a new model that also holds the Fréchet mean of a set, as that of options.Group, and any warnings.
// It reads no labels, and assumes that the set mixes the classes about as the training set did.
func (m *Model) Calibrate(ctx context.Context, set *dataset.Set, options PredictOptions) (*Model, []string, error) {
	if _, ok := m.arrays[meanArray]; !ok {
		return nil, nil, errors.New("an imported model does not know its training set's mean, so it cannot be calibrated")
	}
	if options.Group == "" {
		return nil, nil, errors.New("calibration needs a name for the group: give --group NAME")
	}
	inspector, averager := NewInspector(m.target.Backend, m.target.DType, 1), manifold.NewAverager(m.target.Backend, m.target.DType, 1)
	defer inspector.Close()
	defer averager.Close()
	matrices, faults, err := inspector.Condition(ctx, m.spec.Conditioning, set)
	if err == nil && !options.SkipBad {
		err = faults.Refuse()
	}
	if err != nil {
		return nil, nil, err
	}
	matrices = slices.DeleteFunc(matrices, func(matrix []float64) bool { return matrix == nil })
	mean, err := averager.Mean(ctx, matrices, 1e-8)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", set.Name(), err)
	}
	warnings := faults.Skipped()
	if enough := max(10, 2*len(m.spec.Classes)); len(matrices) < enough {
		warnings = append(warnings, fmt.Sprintf("a mean of %d matrices can do more harm than good: give at least %d, with every class among them", len(matrices), enough))
	}
	if slices.Contains(m.spec.Groups, options.Group) {
		warnings = append(warnings, fmt.Sprintf("the stored mean of the group %q is replaced", options.Group))
	}
	calibrated, err := m.withMean(options.Group, mean.Matrix)
	return calibrated, warnings, err
}

func (m *Model) withMean(group string, mean []float64) (*Model, error) {
	spec, all, means := m.spec, maps.Clone(m.arrays), [][]float64{mean}
	spec.Groups = []string{group}
	for i, name := range m.spec.Groups {
		if name != group {
			spec.Groups, means = append(spec.Groups, name), append(means, m.arrays[groupMeansArray].Row(i))
		}
	}
	all[groupMeansArray] = device.Stack(means, len(means), len(spec.Conditioning.Kept))
	return newModel(m.target.Backend, spec, all)
}

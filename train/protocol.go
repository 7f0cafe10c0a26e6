package train

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// ByGroups is the number of folds that holds out each group in turn.
const ByGroups = -1

// A Protocol says how to cross-validate. The zero value is five folds.
type Protocol struct {
	Folds int
	// Calibration recentres each held-out session on its first so many matrices, without their labels, and scores the rest.
	Calibration int
	// Permutations repeats everything that many times with shuffled labels, for a p-value.
	Permutations int
}

// checked settles the number of folds, and refuses what the data cannot do.
func (p Protocol) checked(s study, design resample.Design) (Protocol, error) {
	groups := len(design.GroupRows())
	const nameGroups = "that needs two or more groups, which %s does not have; " +
		"name them with Options.Groups, Options.GroupsKey or Options.GroupColumn"
	largest := len(slices.MaxFunc(lists.Partition(stage.Recordings(s.Set)), func(a, b []int) int { return len(a) - len(b) }))
	switch {
	case p.Folds < ByGroups || p.Folds == 1:
		return p, problem.Option("Protocol.Folds", p.Folds, "there must be at least 2")
	case p.Calibration < 0:
		return p, problem.Option("Protocol.Calibration", p.Calibration, "it must be positive")
	case p.Permutations < 0:
		return p, problem.Option("Protocol.Permutations", p.Permutations, "it must be positive")
	case groups == 0 && p.Folds == ByGroups:
		return p, problem.Option("Protocol.Folds", "groups", nameGroups, s.Name())
	case groups == 0 && p.Calibration > 0:
		return p, problem.Option("Protocol.Calibration", p.Calibration, nameGroups, s.Name())
	case p.Calibration >= largest:
		return p, problem.Option("Protocol.Calibration", p.Calibration,
			"that leaves nothing to score, as no group or session of %s has more than %d matrices; give fewer", s.Name(), largest)
	case p.Folds > cmp.Or(groups, s.Len()):
		return p, problem.Option("Protocol.Folds", p.Folds,
			"%s has too few groups or matrices (%d) for %d folds; give fewer", s.Name(), cmp.Or(groups, s.Len()), p.Folds)
	case p.Folds == ByGroups:
		p.Folds = groups
	}
	p.Folds = cmp.Or(p.Folds, defaultFolds)
	return p, nil
}

// recentring is what Options.Recenter comes to. A held-out group has no stored mean, so a recentred classifier serves it
// only if the protocol gives it one.
func (p Protocol) recentring(o Options, design resample.Design) string {
	switch {
	case o.Recenter != auto || design.GroupRows() == nil:
		return o.Recenter
	case p.Calibration > 0:
		return on
	}
	return off
}

// A plan is the folds of one cross-validation.
type plan struct {
	folds []resample.Fold
	// evened holds when some training rows were left out; see resample.Design.Evened.
	evened bool
}

// planFolds refuses folds of which one could learn nothing, or none could be scored.
func (p Protocol) planFolds(s study, design resample.Design) (plan, error) {
	folds, evened := design.Evened(design.Folds(p.Folds))
	switch {
	case slices.ContainsFunc(folds, func(fold resample.Fold) bool { return len(fold.Train) == 0 }):
		return plan{}, problem.Data(s.Name(), "a fold has nothing to train on, as all other matrices are duplicates of its own; "+
			"remove the copies")
	case slices.ContainsFunc(folds, func(fold resample.Fold) bool { return design.HasOneLabel(fold.Train) }):
		return plan{}, problem.Data(s.Name(), "a fold would train on one label alone; "+
			"cross-validation needs each class in two or more groups, or folds")
	case usable(design, folds) == nil:
		return plan{}, problem.Data(s.Name(), "no class has matrices both to train on and to hold out; "+
			"cross-validation needs at least two of each class, in different groups if there are any")
	}
	return plan{folds, evened}, nil
}

// describe says in words what was run.
func (p Protocol) describe(s study, design resample.Design, folds plan, o Options) string {
	text := fmt.Sprintf("%d folds of ", len(folds.folds))
	switch {
	case design.GroupRows() != nil:
		text += "whole groups"
	case s.task.Regression:
		text += "contiguous blocks"
	default:
		text += "contiguous blocks of each class"
	}
	if o.searches() {
		text += ", with the search nested in each"
	}
	if folds.evened {
		text += "; every fold trains on as many of each class, so that its class balance does not tell which is held out"
	}
	switch {
	case p.Calibration > 0 && o.Recenter == on:
		return text + fmt.Sprintf("; calibration: each held-out session is recentred on its first %d matrices (never their labels), "+
			"and the rest are scored", p.Calibration)
	case p.Calibration > 0:
		return text + fmt.Sprintf("; the first %d matrices of each held-out session are not scored, and nothing is recentred", p.Calibration)
	case o.Recenter == on && len(s.Recordings()) > 0:
		return text + "; each new session is recentred on all its held-out matrices (never their labels), which a live system could not do"
	}
	return text + "; no held-out matrix is used to fit anything"
}

package main

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// Saying so when a flag can have no effect. The sweep in sweep_test.go fails for any that is missed here.

var (
	labelFlags = []string{"labels", "label-column", "y-key", "missing"}
	groupFlags = []string{"groups", "groups-key", "group-column", "no-groups", "recenter-by"}
	// machineFlags say how to compute, and never what.
	machineFlags = []string{"backend", "plugin", "max-memory"}
)

// ignore warns of each of the named flags that the user has given.
func (a *app) ignore(because string, names ...string) {
	for _, name := range lists.Keep(names, a.flags.Changed) {
		a.warn(fmt.Sprintf("--%s is ignored, as %s", name, because))
	}
}

// ignoreAllBut is ignore for all the command's other flags.
func (a *app) ignoreAllBut(because string, heeded ...string) {
	a.flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains(heeded, f.Name) && !slices.Contains(machineFlags, f.Name) {
			a.ignore(because, f.Name)
		}
	})
}

// ignoreForModel is for data that a model is applied to.
func (a *app) ignoreForModel(spec models.Spec, set *dataset.Set) {
	if spec.Conditioning.Channels == nil && set.Times == nil && a.reading.DropChannels == nil {
		a.ignore("the model does not know its channels' names", "channels")
	}
	if spec.Windowing == nil && set.Times == nil && a.reading.Band == nil && a.reading.Notch == nil {
		a.ignore("the model does not know the rate of its training data", "rate", "window")
	}
	isStored := func(name string) bool {
		return slices.Contains(spec.Groups, name) || slices.Contains(spec.People, name)
	}
	if set.Groups != nil && a.predicting.Group == "" && !slices.ContainsFunc(set.Recordings(), isStored) {
		a.ignore("the model has no mean for any of these sessions", "recenter-by")
	}
}

// ignoreForPrediction is for the commands that score nothing, and so need no labels.
func (a *app) ignoreForPrediction(spec models.Spec, isRecording bool) {
	// Labels may come in a table that has groups or confounds too, and naming their column keeps it from being taken for something else.
	for _, name := range lists.Keep(labelFlags, a.flags.Changed) {
		if !a.predicting.Supervised && (name != "missing" || spec.Confounds == nil) {
			a.warn(fmt.Sprintf("the labels are not used here, so --%s changes nothing about them; `spdrmlr evaluate` scores them, "+
				"and `spdrmlr calibrate --supervised` learns from them", name))
		}
	}
	switch {
	case a.flags.Changed("by-group"):
	case a.predicting.Group != "":
		a.ignore("--group says whose data it all is", groupFlags...)
	case spec.Groups == nil && spec.People == nil:
		a.ignore("the model treats all groups alike", groupFlags...)
	}
	if isRecording {
		a.ignoreSkipping(spec)
	}
}

// ignoreSkipping is for recordings, whose only bad rows are those that lack a confound or a label to learn from.
func (a *app) ignoreSkipping(spec models.Spec) {
	if spec.Confounds == nil && !a.predicting.Supervised {
		a.ignore("a recording's bad windows are always left out", "skip-bad")
	}
}

func (a *app) ignoreForMatrices(set *dataset.Set) {
	if set.Estimator == "" {
		a.ignore(set.Name()+" holds matrices and not trials", "estimator")
	}
}

package train

// What is checked once, before any fold.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/internal/stats/crossval"
	"github.com/spdrmlr/spdrmlr/models"
)

// admit checks a set, leaves out its bad rows if asked to, and loads it if it fits.
func admit(env device.Env, set *dataset.Set, o Options, request plan.Request) (plan.Study, error) {
	// All that needs no matrices comes first, since those take time.
	s, warnings, err := labelled(set, o)
	if err != nil {
		return s, err
	}
	env.Warn(slices.Concat(set.Warnings, warnings)...)
	if request.Model == head.MDM && len(s.Weights) > 0 {
		env.Warnf("MDM takes the plain mean of each class, so of the weights it only heeds those that are zero")
	}
	if _, err := request.HeadsOn(s.Size); err != nil {
		return s, err
	}
	if s = s.Within(request.MaxMemory); s.Capacity == s.Len() {
		if s.Set, err = s.Load(); err != nil {
			return s, err
		}
	}
	if _, s.Set, err = (stage.Recipe{stage.FitCovariance}).Fit(env, s.Set); err != nil {
		return s, err
	}
	if s.Inspection, err = stage.Inspect(env, s.Set); err != nil {
		return s, err
	}
	outliers, err := s.Inspection.Outliers(s.Set)
	if err != nil {
		return s, err
	}
	remedies := append(s.Inspection.Remedies, outliers...)
	if s, err = withoutFaults(env, s, o); err != nil {
		return s, err
	}
	env.Warn(remedies...)
	env.Warn(task.Duplicates(s.Set)...)
	return s, nil
}

// labelled reads the labels and the groups, and returns what there is to say of them.
func labelled(set *dataset.Set, o Options) (s plan.Study, warnings []string, err error) {
	if err := set.Check(); err != nil {
		return s, nil, err
	}
	if s.Confounds, err = task.ConfoundsOf(set, o.Confounds); err != nil {
		return s, nil, err
	}
	reading := task.Reading{Regression: strings.EqualFold(o.Task, regress), Skip: o.SkipBad, Confounds: s.Confounds}
	if s.Set, warnings, err = reading.Labelled(set); err != nil {
		return s, nil, err
	}
	if s.Task, err = taskOf(s.Set, o); err != nil {
		return s, nil, err
	}
	warnings = slices.Concat(warnings, task.LookAlikes(s.Set), s.Task.Suspects(s.Set, s.Confounds), s.Confounds.LoneLevels(s.Set))
	if s.IgnoresFiles = s.FilesShareOutClasses(); s.IgnoresFiles {
		s.Groups, s.GroupsKey = nil, ""
	}
	design := crossval.Design{Labels: s.Task.Numbered(s.Set), Continuous: s.Task.Regression, Groups: s.Groups, Sessions: s.Sessions}
	if s.SharedSessions = s.SharedSessions || plan.SessionsAreSites(design); design.GroupsRepeatLabels() {
		s.Groups, s.GroupsKey = nil, ""
		warnings = append(warnings, s.Name()+": the groups only repeat the label, and no fold could hold one out, so they are set aside. "+
			"Groups should say which subject each trial is from. If each class really is one subject, the scores do not apply to new subjects")
	}
	return s, warnings, nil
}

func taskOf(set *dataset.Set, o Options) (task.Task, error) {
	if strings.EqualFold(o.Task, regress) {
		return task.ToRegress(set)
	}
	return task.ToClassify(set, strings.EqualFold(o.Task, classify))
}

func withoutFaults(env device.Env, s plan.Study, o Options) (_ plan.Study, err error) {
	var faults models.Faults
	for row, fault := range s.Inspection.Faults {
		if fault != nil {
			faults = append(faults, models.Fault{Row: row, Err: fault})
		}
	}
	if faults == nil {
		return s, nil
	}
	if !o.SkipBad || len(faults) == s.Len() {
		return s, faults.RefuseAmong(s.Len())
	}
	env.Warn(slices.Concat(faults.Skipped(), skippedByClass(s.Set, faults))...)
	s = s.Only(lists.Without(s.Len(), rowsOf(faults)))
	s.Task, err = taskOf(s.Set, o)
	return s, err
}

func rowsOf(faults models.Faults) []int {
	return lists.Map(faults, func(fault models.Fault) int { return fault.Row })
}

// skippedByClass shows whether the bad matrices fall on one class, which would bias the scores.
func skippedByClass(set *dataset.Set, faults models.Faults) []string {
	if faults == nil || set.Labels == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s: the skipped matrices, by class: %s", set.Name(), task.Tally(set, rowsOf(faults)))}
}

// advice is what Fit says of the classes' sizes.
func advice(s plan.Study, request plan.Request) (warnings []string) {
	design := crossval.Design{Labels: s.Task.Numbered(s.Set), Continuous: s.Task.Regression, Groups: s.Groups, Extents: task.Extents(s.Set)}
	if (Protocol{}).confoundsTime(design) {
		warnings = append(warnings, timeWarning(s))
	}
	if request.Searches() {
		warnings = append(warnings, s.Task.TinyClasses(s.Set, plan.Folds)...)
	}
	return warnings
}

// Advice is what Fit, with no options, would say about a set's labels, its groups and, unless it is on disk, its duplicates.
//
// Deprecated: Only the command needs it. A Summary's Warnings say the same.
func Advice(set *dataset.Set) []string {
	s, warnings, err := labelled(set, Options{})
	if err != nil {
		return []string{"it would stop: " + err.Error()}
	}
	return slices.Concat(warnings, advice(s, plan.Request{Model: head.RMLR}), task.Duplicates(s.Set))
}

package train

// What is checked once, before any fold.

import (
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/task"
	"github.com/spdrmlr/spdrmlr/models"
)

// A study is rows that all have a label and a good matrix, with what is to be predicted of them.
type study struct {
	*dataset.Set
	task      task.Task
	confounds task.Confounds
	// capacity is the most rows that a fit holds in memory.
	capacity int
	// inspection is that of exactly these rows, or nil.
	inspection *stage.Inspection
	// embeddedSize is that of the matrices that the trials become, if it is known.
	embeddedSize int
}

func (s study) subset(rows []int) study {
	s.Set, s.inspection = s.Subset(rows), nil
	return s
}

// hasOnlyFiles holds for rows of recordings that name no subject.
func (s study) hasOnlyFiles() bool { return s.Times != nil && s.GroupsKey == dataset.FileColumn }

// checksums lists those of each group, if the groups are only files.
func (s study) checksums() map[string][]string {
	if !s.hasOnlyFiles() || len(s.Origins) != s.Len() {
		return nil
	}
	all := map[string][]string{}
	for _, rows := range lists.Partition(s.Groups) {
		all[s.Groups[rows[0]]] = lists.Distinct(lists.Map(rows, func(row int) string { return s.Origins[row].Checksum }))
	}
	return all
}

// exceedsMemory holds for rows of which a fit can hold only a sample.
func (s study) exceedsMemory() bool { return s.OnDisk() || s.Len() > s.capacity }

// admit checks a set, leaves out its bad rows if asked to, and loads it if it fits.
func admit(env job.Env, set *dataset.Set, o Options) (study, error) {
	// All that needs no matrices comes first, since those take time.
	s, warnings, err := labelled(set, o)
	if err != nil {
		return s, err
	}
	env.Warn(slices.Concat(set.Warnings, warnings)...)
	if _, err := o.heads(s.Size, s.Len()); err != nil {
		return s, err
	}
	s.capacity = min(s.Len(), max(2, int(o.MaxMemory/s.bytesPerRow())))
	if s.capacity == s.Len() {
		if s.Set, err = s.Load(); err != nil {
			return s, err
		}
	}
	if _, s.Set, err = (stage.Recipe{stage.FitCovariance}).Fit(env, s.Set); err != nil {
		return s, err
	}
	if s.inspection, err = stage.Inspect(env, s.Set); err != nil {
		return s, err
	}
	outliers, err := s.inspection.Outliers(s.Set)
	if err != nil {
		return s, err
	}
	remedies := append(s.inspection.Remedies, outliers...)
	if s, err = s.withoutFaults(env, o); err != nil {
		return s, err
	}
	env.Warn(remedies...)
	env.Warn(task.Duplicates(s.Set)...)
	return s, nil
}

// labelled reads the labels and the groups, and returns what there is to say of them.
func labelled(set *dataset.Set, o Options) (s study, warnings []string, err error) {
	if err := set.Check(); err != nil {
		return s, nil, err
	}
	if s.confounds, err = task.ConfoundsOf(set, o.Confounds); err != nil {
		return s, nil, err
	}
	reading := task.Reading{Regression: o.Task == regress, Skip: o.SkipBad, Confounds: s.confounds}
	if s.Set, warnings, err = reading.Labelled(set); err != nil {
		return s, nil, err
	}
	if s.task, err = taskOf(s.Set, o); err != nil {
		return s, nil, err
	}
	warnings = slices.Concat(warnings, task.LookAlikes(s.Set), s.task.Suspects(s.Set, s.confounds), s.confounds.LoneLevels(s.Set))
	design := resample.Design{Labels: s.task.Numbered(s.Set), Continuous: s.task.Regression, Groups: s.Groups, Sessions: s.Sessions}
	if s.SharedSessions = s.SharedSessions || sessionsAreSites(design); design.GroupsRepeatLabels() {
		s.Groups, s.GroupsKey = nil, ""
		warnings = append(warnings, s.Name()+": the groups only repeat the label, and no fold could hold one out, so they are set aside. "+
			"Groups should say whose each row is; if each class really is one person, scores will not hold for other people")
	}
	return s, warnings, nil
}

func taskOf(set *dataset.Set, o Options) (task.Task, error) {
	if o.Task == regress {
		return task.ToRegress(set)
	}
	return task.ToClassify(set, o.Task == classify)
}

func (s study) withoutFaults(env job.Env, o Options) (_ study, err error) {
	var faults models.Faults
	for row, fault := range s.inspection.Faults {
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
	s = s.subset(lists.Without(s.Len(), rowsOf(faults)))
	s.task, err = taskOf(s.Set, o)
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

// Classes are weighted, unless the user says otherwise, once one has this many times another's matrices.
const imbalance = 4

// classRatio is the largest class's count over the smallest's, among those that occur. It is 1 for a regression.
func (s study) classRatio() float64 {
	counts := lists.Keep(s.task.Counts(s.Set), func(count int) bool { return count > 0 })
	if counts == nil {
		return 1
	}
	return float64(slices.Max(counts)) / float64(slices.Min(counts))
}

func (s study) isBalanced(o Options) bool {
	return o.Model != models.MDM && (o.ClassWeight == balanced || o.ClassWeight == "" && s.classRatio() >= imbalance)
}

func balancingWarning(ratio float64) string {
	return fmt.Sprintf("the classes are unequal (%.0f:1), so they get balanced weights (%s turns that off); judge by balanced "+
		"accuracy. The probabilities assume equal classes: at prediction, %s converts them",
		ratio, option.ClassWeight.Is("none"), option.Prior.Is("train"))
}

// advice is what Fit says of the classes' sizes.
func (s study) advice(o Options) (warnings []string) {
	if s.isBalanced(o) && s.classRatio() >= 2 {
		warnings = append(warnings, balancingWarning(s.classRatio()))
	}
	design := resample.Design{Labels: s.task.Numbered(s.Set), Continuous: s.task.Regression, Groups: s.Groups, Extents: task.Extents(s.Set)}
	if (Protocol{}).confoundsTime(design) {
		warnings = append(warnings, timeWarning(s))
	}
	if o.searches() {
		warnings = append(warnings, s.task.TinyClasses(s.Set, defaultFolds)...)
	}
	return warnings
}

// Advice is what Fit, with no options, would say about a set's labels, its groups and, unless it is on disk, its duplicates.
func Advice(set *dataset.Set) []string {
	o := Options{Model: models.RMLR}
	s, warnings, err := labelled(set, o)
	if err != nil {
		return []string{"it would stop: " + err.Error()}
	}
	return slices.Concat(warnings, s.advice(o), task.Duplicates(s.Set))
}

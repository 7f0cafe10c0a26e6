package task

// This file describes a set to package crossval.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/stats/crossval"
)

// Design returns which rows of a set belong together, by their labels, groups, sessions and confounds. For a set in
// memory it also finds duplicate matrices and serial correlation.
func (t Task) Design(set *dataset.Set, confounds Confounds) crossval.Design {
	d := crossval.Design{Labels: t.LabelIndices(set), Continuous: t.Regression, Groups: set.Groups, Sessions: set.Sessions, Spans: Spans(set)}
	if d.Levels = confounds.Strata(set); d.Levels == nil && set.SharedSessions {
		d.Levels, _ = lists.Number(set.Sessions)
	}
	if len(set.Matrices) > 0 {
		d.Originals, _ = copiesIn(set)
		d.Serial = d.IsSeriallyCorrelated(func(row int) []float64 { return summaryOf(set.Matrices[row]) })
	}
	if d.Extents = Extents(set); d.Extents != nil && d.Originals != nil {
		d.Extents = lists.Pick(d.Extents, d.Originals)
	}
	return d
}

// Extents returns the samples that each row covers, or nil if that is known for no row.
func Extents(set *dataset.Set) []crossval.Extent {
	if len(set.Origins) != set.Len() || !slices.ContainsFunc(set.Origins, func(o dataset.Origin) bool { return o.First < o.End }) {
		return nil
	}
	recordings, _ := lists.Number(lists.Map(set.Origins, func(o dataset.Origin) [2]string { return [2]string{o.Recording, o.Checksum} }))
	return lists.Map(lists.Range(0, set.Len()), func(row int) crossval.Extent {
		return crossval.Extent{Recording: recordings[row], First: set.Origins[row].First, End: set.Origins[row].End}
	})
}

// Spans numbers the span of each row across all recordings. It returns nil unless the rows are windows along spans.
func Spans(set *dataset.Set) []int {
	if len(set.Origins) != set.Len() || slices.ContainsFunc(set.Origins, func(o dataset.Origin) bool { return o.Span == 0 }) {
		return nil
	}
	numbers, _ := lists.Number(lists.Map(set.Origins, func(o dataset.Origin) dataset.Origin {
		o.First, o.End = 0, 0
		return o
	}))
	return numbers
}

// SamplesHeld returns how many numbers a set's trials take in memory. Windows that overlap along a span share theirs.
func SamplesHeld(set *dataset.Set) (count int64) {
	for _, trial := range set.Trials {
		count += int64(len(trial) * len(trial[0]))
	}
	if w := set.Windowing; w != nil && w.Every > 0 {
		return int64(float64(count) * min(1, w.Every/(w.Window[1]-w.Window[0])))
	}
	return count
}

// DesignForFolds is like Design, but also reads a set on disk to find its duplicates.
func (t Task) DesignForFolds(set *dataset.Set, confounds Confounds) (crossval.Design, error) {
	d := t.Design(set, confounds)
	if !set.OnDisk() {
		return d, nil
	}
	hashes, err := fingerprints(set)
	d.Originals = originals(hashes)
	return d, err
}

// LabelIndices returns each row's class or, for a regression, a number that rows with equal targets share.
func (t Task) LabelIndices(set *dataset.Set) []int {
	if !t.Regression {
		return t.Classes(set)
	}
	numbers, _ := lists.Number(lists.Map(set.Targets, func(targets []float64) uint64 { return hash(targets, 0) }))
	return numbers
}

package task

import (
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/stats/crossval"
)

// Design finds which of a set's rows belong together: by their labels, groups, sessions and confounds and, unless it is on disk,
// by what their matrices show.
func (t Task) Design(set *dataset.Set, confounds Confounds) crossval.Design {
	d := crossval.Design{Labels: t.Numbered(set), Continuous: t.Regression, Groups: set.Groups, Sessions: set.Sessions, Spans: Spans(set)}
	if d.Levels = confounds.Strata(set); d.Levels == nil && set.SharedSessions {
		d.Levels, _ = lists.Number(set.Sessions)
	}
	if len(set.Matrices) > 0 {
		d.Originals, _ = copiesIn(set)
		d.Serial = d.NeighboursAreAlike(func(row int) []float64 { return sketch(set.Matrices[row]) })
	}
	if d.Extents = Extents(set); d.Extents != nil && d.Originals != nil {
		d.Extents = lists.Pick(d.Extents, d.Originals)
	}
	return d
}

// Extents has the samples of each row, or is nil where no row's are known.
func Extents(set *dataset.Set) []crossval.Extent {
	if len(set.Origins) != set.Len() || !slices.ContainsFunc(set.Origins, func(o dataset.Origin) bool { return o.First < o.End }) {
		return nil
	}
	recordings, _ := lists.Number(lists.Map(set.Origins, func(o dataset.Origin) [2]string { return [2]string{o.Recording, o.Checksum} }))
	return lists.Map(lists.Range(0, set.Len()), func(row int) crossval.Extent {
		return crossval.Extent{Recording: recordings[row], First: set.Origins[row].First, End: set.Origins[row].End}
	})
}

// Spans numbers each row's span over all recordings, or is nil unless the rows are windows along spans.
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

// SamplesHeld counts the numbers that a set's trials take in memory. Windows that overlap along a span share theirs.
func SamplesHeld(set *dataset.Set) (count int64) {
	for _, trial := range set.Trials {
		count += int64(len(trial) * len(trial[0]))
	}
	if w := set.Windowing; w != nil && w.Every > 0 {
		return int64(float64(count) * min(1, w.Every/(w.Window[1]-w.Window[0])))
	}
	return count
}

// DesignForFolds is Design, and also reads a set on disk for its duplicates.
func (t Task) DesignForFolds(set *dataset.Set, confounds Confounds) (crossval.Design, error) {
	d := t.Design(set, confounds)
	if !set.OnDisk() {
		return d, nil
	}
	prints, err := fingerprints(set)
	d.Originals = originals(prints)
	return d, err
}

// Numbered gives equal labels, or equal targets, one number.
func (t Task) Numbered(set *dataset.Set) []int {
	if !t.Regression {
		return t.Classes(set)
	}
	numbers, _ := lists.Number(lists.Map(set.Targets, func(targets []float64) uint64 { return hash(targets, 0) }))
	return numbers
}

// fingerprint is a number that a matrix's copies share, even those that were saved as float32.
func fingerprint(x []float64) uint64 {
	const beyondFloat32 = 52 - 23 // bits
	return hash(x, beyondFloat32)
}

// fingerprintsOf takes the trials themselves where they have one channel, whose variance is often scaled to 1 in all of them.
func fingerprintsOf(set *dataset.Set) []uint64 {
	if set.Size == 1 && len(set.Trials) == set.Len() {
		return lists.Map(lists.Column(set.Trials, 0), fingerprint)
	}
	return lists.Map(set.Matrices, fingerprint)
}

func fingerprints(set *dataset.Set) (prints []uint64, err error) {
	err = set.EachPiece(func(_ int, piece *dataset.Set) error {
		prints = append(prints, fingerprintsOf(piece)...)
		return nil
	})
	return prints, err
}

// hash rounds off that many of each number's last bits.
func hash(values []float64, rounded int) (sum uint64) {
	const golden = 0x9e3779b97f4a7c15
	half := uint64(1) << rounded >> 1
	for _, value := range values {
		sum = (sum ^ (math.Float64bits(value+0)+half)>>rounded) * golden
		sum ^= sum >> 32
	}
	return sum
}

// originals returns the first row with each row's fingerprint, or nil if that is always the row itself.
func originals(prints []uint64) []int {
	firsts, all := make(map[uint64]int, len(prints)), make([]int, len(prints))
	for row, mark := range prints {
		if _, seen := firsts[mark]; !seen {
			firsts[mark] = row
		}
		all[row] = firsts[mark]
	}
	if len(firsts) == len(prints) {
		return nil
	}
	return all
}

// sketch describes a matrix by the log-power of a few channels, and their correlations.
func sketch(x []float64) (features []float64) {
	const enough = 12
	n := linalg.Side(x)
	channels := lists.Sample(n, enough, 0)
	for k, i := range channels {
		features = append(features, math.Log(x[i*n+i]))
		for _, j := range channels[:k] {
			features = append(features, x[i*n+j]/math.Sqrt(x[i*n+i])/math.Sqrt(x[j*n+j]))
		}
	}
	return features
}

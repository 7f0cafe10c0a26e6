package crossval

// This file keeps rows that share samples from being on both sides of a fold.

import (
	"cmp"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// An Extent is the samples of one recording that a row covers, from First up to but not including End. The zero value
// overlaps nothing.
type Extent struct{ Recording, First, End int }

// NonOverlapping returns the rows that share no sample with any of the others. Without extents that is all of them.
func NonOverlapping(extents []Extent, rows, others []int) []int {
	if extents == nil {
		return rows
	}
	taken := lists.Keep(lists.Pick(extents, others), func(e Extent) bool { return e.First < e.End })
	slices.SortFunc(taken, func(a, b Extent) int { return cmp.Or(a.Recording-b.Recording, a.First-b.First) })
	for i := 1; i < len(taken); i++ { // Each then ends where the longest so far does.
		if taken[i].Recording == taken[i-1].Recording {
			taken[i].End = max(taken[i].End, taken[i-1].End)
		}
	}
	return lists.Keep(rows, func(row int) bool {
		e := extents[row]
		after, _ := slices.BinarySearchFunc(taken, e, func(t, e Extent) int { return cmp.Or(t.Recording-e.Recording, t.First-e.End) })
		return after == 0 || taken[after-1].Recording != e.Recording || taken[after-1].End <= e.First
	})
}

// LeavesOutOverlaps reports whether some row is left out of a fold's training because it shares samples with a held-out
// row.
func (d Design) LeavesOutOverlaps(f Fold) bool {
	others := lists.Without(d.len(), f.Held)
	return len(NonOverlapping(d.Extents, others, f.Held)) < len(others)
}

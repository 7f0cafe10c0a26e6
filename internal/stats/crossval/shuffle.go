package crossval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// A Shuffler moves labels only as they could have fallen if the data had nothing to do with them.
//
// A run of one label moves whole, since it may be the windows of one recording. Runs trade labels within their session,
// sessions of one label within their group, and groups that are built alike trade all their labels. So people with one
// label each are shuffled among themselves, and people with many, within themselves.
type Shuffler struct {
	design Design
	// kinds lists the groups that are built alike.
	exchangeable [][]group
	// SplitsLongRuns holds where there were too few runs to shuffle, and single rows move instead.
	SplitsLongRuns bool
}

type (
	// A unit is rows that keep one label.
	unit = []int
	// A stratum is units that trade labels.
	stratum = []unit
	group   = []stratum
)

// enoughShuffles is the fewest distinct shuffles that leave room for a p-value of 0.01.
const enoughShuffles = 100

// Shuffler takes the first of three ways that allows enough shuffles: runs that trade only with runs of about their length,
// which keeps the classes' shares; runs that trade with any; and, for a file that is sorted by label, single rows,
// unless those are Serial.
//
// Independent rows in a random order always move singly. Their runs are mere chance, and moving those whole would leave rows of
// one true class under one label, which a model can learn.
func (d Design) Shuffler() Shuffler {
	moving := lists.Where(d.len(), func(row int) bool { return !d.followsOriginal(row) })
	lengthClass := lengthClasses(d.runs(moving))
	ways := []func(rows []int) []stratum{
		func(rows []int) []stratum { return byLength(d.runs(rows), lengthClass) },
		func(rows []int) []stratum { return []stratum{d.runs(rows)} },
		func(rows []int) []stratum { return []stratum{singletons(rows)} },
	}
	const byRuns = 2 // of the ways
	if d.Serial || d.Spans != nil {
		ways = ways[:byRuns]
	} else if d.isInRandomOrder(moving) {
		ways = ways[byRuns:]
	}
	var best Shuffler
	for i, stratify := range ways {
		s := Shuffler{design: d, exchangeable: d.exchangeable(moving, stratify, lengthClass), SplitsLongRuns: i >= byRuns}
		if d.Levels != nil {
			s = s.among(d.Levels)
		}
		if i == 0 || s.Ways() > best.Ways() {
			best = s
		}
		if best.Ways() >= enoughShuffles {
			break
		}
	}
	return best
}

// isInRandomOrder holds unless neighbours share their label more often than chance explains. That is the runs test of Wald and
// Wolfowitz, within each session of each group.
func (d Design) isInRandomOrder(rows []int) bool {
	const standardErrors = 3
	var excess, variance float64
	for _, ofGroup := range lists.Split(rows, d.Groups) {
		for _, own := range lists.Split(ofGroup, d.Sessions) {
			labels, count, expected := lists.Pick(d.Labels, own), float64(len(own)), 0.0
			for _, alike := range lists.Partition(labels) {
				expected += float64(len(alike)) * float64(len(alike)-1) / count
			}
			excess += count - float64(len(slices.Compact(labels))) - expected
			variance += expected * (1 - expected/max(1, count-1))
		}
	}
	return excess <= standardErrors*math.Sqrt(max(0, variance))
}

// lengthClasses returns a function that gives lengths within a factor of 1.4 one number.
func lengthClasses(runs []unit) func(length int) int {
	var starts []int
	for _, length := range slices.Sorted(slices.Values(lists.Map(runs, func(run unit) int { return len(run) }))) {
		if starts == nil || 5*length > 7*starts[len(starts)-1] {
			starts = append(starts, length)
		}
	}
	return func(length int) int {
		class, _ := slices.BinarySearch(starts, length+1)
		return class
	}
}

// byLength makes a stratum of the runs of each class of length, the shortest first.
func byLength(runs []unit, lengthClass func(int) int) []stratum {
	slices.SortStableFunc(runs, func(a, b unit) int { return lengthClass(len(a)) - lengthClass(len(b)) })
	return byKey(runs, func(run unit) int { return lengthClass(len(run)) })
}

// kinds sorts the groups by how they are built. stratify divides rows that have several labels.
func (d Design) exchangeable(moving []int, stratify func(rows []int) []stratum, lengthClass func(int) int) [][]group {
	groups := lists.Map(lists.Split(moving, d.Groups), func(rows []int) group { return d.strata(rows, stratify) })
	return byKey(groups, func(g group) string {
		if len(g) == 1 {
			return fmt.Sprint(len(g[0]))
		}
		return fmt.Sprint(lists.Map(g, func(s stratum) [2]int { return [2]int{len(s), lengthClass(len(s[0]))} }))
	})
}

func (d Design) followsOriginal(row int) bool {
	return d.original(row) != row && d.Labels[d.original(row)] == d.Labels[row]
}

func (d Design) strata(rows []int, stratify func(rows []int) []stratum) (strata group) {
	if d.HasOneLabel(rows) {
		return group{{rows}}
	}
	var whole stratum
	for _, session := range lists.Split(rows, d.Sessions) {
		if d.HasOneLabel(session) {
			whole = append(whole, session)
		} else {
			strata = append(strata, stratify(session)...)
		}
	}
	if whole != nil {
		strata = append(strata, whole)
	}
	return strata
}

// Ways is about how many shuffles differ by more than the names of the classes. It may be +Inf.
func (s Shuffler) Ways() float64 {
	labelOf := func(u unit) int { return s.design.Labels[u[0]] }
	var logWays float64
	for _, alike := range s.exchangeable {
		logWays += logArrangements(lists.Map(alike, func(g group) string {
			return fmt.Sprint(slices.Sorted(slices.Values(lists.Map(slices.Concat(g...), labelOf))))
		}))
		for _, units := range slices.Concat(alike...) {
			logWays += logArrangements(lists.Map(units, labelOf))
		}
	}
	if !s.design.Continuous {
		logWays -= logFactorial(len(lists.Distinct(s.design.Labels)))
	}
	return max(1, math.Round(math.Exp(logWays)))
}

// IsCoarse holds when there are too few distinct shuffles for a small p-value to be possible.
func (s Shuffler) IsCoarse() bool {
	const forFivePercent = 20
	return s.Ways() < forFivePercent
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}

// logArrangements counts the orders of a list in which equal items cannot be told apart.
func logArrangements[T comparable](items []T) float64 {
	logWays := logFactorial(len(items))
	for _, equal := range lists.Partition(items) {
		logWays -= logFactorial(len(equal))
	}
	return logWays
}

// Shuffle returns, for each row, the row whose label it takes.
func (s Shuffler) Shuffle(random *rand.Rand) []int {
	from := make([]int, s.design.len())
	for _, alike := range s.exchangeable {
		for taker, giver := range random.Perm(len(alike)) {
			for k, takers := range alike[taker] {
				givers := alike[giver][k]
				for i, j := range random.Perm(len(takers)) {
					for _, row := range takers[i] {
						from[row] = givers[j][0]
					}
				}
			}
		}
	}
	for row := range from {
		if s.design.followsOriginal(row) {
			from[row] = from[s.design.original(row)]
		}
	}
	return from
}

package score

import (
	"cmp"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// A Guess is how strongly a model holds that something is so, and whether it is.
type Guess struct {
	Strength float64
	IsSo     bool
}

func byStrength(guesses []Guess) []Guess {
	return slices.SortedStableFunc(slices.Values(guesses), func(a, b Guess) int { return cmp.Compare(a.Strength, b.Strength) })
}

// ROC returns the true positive rate at each of points + 1 even steps of the false one. It is nil unless both kinds occur.
func ROC(guesses []Guess, points int) (rates []float64) {
	sorted := byStrength(guesses)
	slices.Reverse(sorted)
	positives := lists.Count(sorted, func(g Guess) bool { return g.IsSo })
	negatives := len(sorted) - positives
	if positives == 0 || negatives == 0 {
		return nil
	}
	var hits, alarms float64
	for _, tied := range lists.Partition(lists.Map(sorted, func(g Guess) float64 { return g.Strength })) {
		moreHits := float64(lists.Count(tied, func(i int) bool { return sorted[i].IsSo }))
		moreAlarms := float64(len(tied)) - moreHits
		for at := float64(len(rates)*negatives) / float64(points); at < alarms+moreAlarms; at = float64(len(rates)*negatives) / float64(points) {
			rates = append(rates, (hits+moreHits*(at-alarms)/moreAlarms)/float64(positives))
		}
		hits, alarms = hits+moreHits, alarms+moreAlarms
	}
	return append(rates, 1)
}

// Reliability sorts guesses, whose strengths are probabilities, into bins of equal counts. It returns each bin's mean probability,
// and the share of it that is so.
func Reliability(guesses []Guess) (claimed, found []float64) {
	const mostBins, toABin = 10, 15
	sorted, bins := byStrength(guesses), min(mostBins, max(1, len(guesses)/toABin))
	for bin := range bins {
		own := sorted[bin*len(sorted)/bins : (bin+1)*len(sorted)/bins]
		var sum float64
		for _, g := range own {
			sum += g.Strength
		}
		claimed = append(claimed, sum/float64(len(own)))
		found = append(found, float64(lists.Count(own, func(g Guess) bool { return g.IsSo }))/float64(len(own)))
	}
	return claimed, found
}

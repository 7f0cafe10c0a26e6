package score

import "github.com/spdrmlr/spdrmlr/internal/base/lists"

// Headline is the one score that a permutation test compares: balanced accuracy, or R².
func (s Scores) Headline() float64 {
	return float64(lists.Either(s.BalancedAccuracy.IsNaN(), s.R2, s.BalancedAccuracy))
}

// PValue is the share of the shuffles, and of the true labels, that scored as well as the true labels.
// Whatever is NaN counts against the claim.
func PValue(observed float64, shuffled []float64) float64 {
	const rounding = 1e-12 // equal scores may be summed in another order
	asGood := lists.Count(shuffled, func(value float64) bool { return !(value < observed-rounding) })
	return float64(1+asGood) / float64(1+len(shuffled))
}

package stack

// From what ridge regression has found to the penalties of the model's own fit.

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
)

// Penalties returns that of each of a stacking's members in one joint fit, against the summed loss on vectors of a mean ‖v‖² of 1.
// ridge lists the penalties that were screened, answers are CrossFitted, and outputs counts the model's classes or targets.
//
// A member's penalty is its ridge penalty over its share. That of a classifier is then made smaller, as the cross-entropy is flatter
// than the squared error, the more so the surer it is. Last, what may be luck is shrunk away.
func (s Screening) Penalties(b Stacking, ridge []float64, answers Answers, outputs int) []float64 {
	const (
		leastFlatness = 1e-3 // Rows that are all told apart would otherwise call for no penalty, and no optimum would exist.
		ofNoise       = 10   // leaves the answers near the classes' shares
	)
	explained, rows := s.explained(answers), float64(len(answers)/len(s.Targets[0]))
	flatness := 1.0
	if s.AreClasses {
		flatness = member.Knob("flat", 1)*math.Pow(1-explained, member.Knob("power", 1))/float64(outputs) + member.Knob("least", leastFlatness)
	}
	// Answers to noise explain about one part in as many as there are free numbers in the truth. That part is not believed.
	doubt := min(1, member.Knob("luck", 1)/(explained*rows*float64(s.solved())))
	penalties := make([]float64, len(b.Members))
	for i, share := range b.Shares {
		own := math.Pow(ridge[b.Penalties[i]], 1-member.Knob("pool", 0)) * math.Pow(s.usual(b, ridge), member.Knob("pool", 0))
		penalties[i] = (own*flatness + member.Knob("noise", ofNoise)*(1+s.Gamma)*doubt*doubt) * floats.Sum(b.Shares) / share
	}
	return penalties
}

// usual is the geometric mean of the members' ridge penalties, by their shares.
func (s Screening) usual(b Stacking, ridge []float64) float64 {
	return stat.GeometricMean(lists.Pick(ridge, b.Penalties), b.Shares)
}

// explained is the square of the correlation of some answers with the truth, or 0 if that is negative.
func (s Screening) explained(answers Answers) float64 {
	truth, weights := s.truth(s.Folds)
	none := make(Answers, len(truth))
	agreement := max(0, floats.Dot(floats.MulTo(make([]float64, len(truth)), truth, weights), answers))
	return agreement * agreement / cmp.Or(none.errorFrom(truth, weights)*none.errorFrom(answers, weights), 1)
}

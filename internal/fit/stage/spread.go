package stage

// Telling when rows are not those of the group whose name they bear.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/fit/riemann"
)

// Spread has squared distances in the training set. It is zero where they are not known.
type Spread struct {
	Within float64 `json:"within"` // the mean one of a matrix from its group's mean
	Apart  float64 `json:"apart"`  // the median one between two groups' means
}

// enoughForASpread is the rows that give it to a few per cent.
const enoughForASpread = 256

// spreadOf takes the logarithms of recentred matrices, and their groups' means.
func spreadOf(env device.Env, own, means [][]float64) (s Spread, err error) {
	if len(means) < 2 {
		return s, nil
	}
	var apart []float64
	for _, pair := range somePairs(len(means)) {
		whiten, err := riemann.InvSqrt.Of(env, means[pair[0]])
		if err != nil {
			return s, err
		}
		logs, err := riemann.Logarithms(env, means[pair[1]:][:1], whiten)
		if err != nil {
			return s, err
		}
		apart = append(apart, floats.Dot(logs[0], logs[0]))
	}
	offset, variance := scatter(own)
	return Spread{offset + variance, lists.Median(apart)}, nil
}

func somePairs(groups int) [][2]int {
	const enough = 20
	return lists.Map(lists.Sample(groups, enough, 0), func(i int) [2]int { return [2]int{i, (i + groups/2) % groups} })
}

func logsOf(env device.Env, matrices [][]float64) ([][]float64, error) {
	if len(matrices) == 0 {
		return nil, nil
	}
	return riemann.Logarithms(env, matrices, nil)
}

// scatter returns the squared distance of two or more matrices' mean from the identity, and their variance, from their logarithms.
func scatter(logs [][]float64) (offset, variance float64) {
	mean, count := linalg.Average(logs), float64(len(logs))
	for _, v := range logs {
		distance := floats.Distance(v, mean, 2)
		variance += distance * distance / (count - 1)
	}
	return floats.Dot(mean, mean), variance
}

// witnesses are the rows of a group that it is judged by. There are none where they would be too few to tell.
func (s Spread) witnesses(group []int, found *Findings) []int {
	const tooFew, enough = 7, 32
	if group = lists.Keep(group, found.good); s.Within == 0 || len(group) <= tooFew {
		return nil
	}
	return lists.Pick(group, lists.Sample(len(group), enough, 0))
}

// areAstray takes the logarithms of a group's witnesses, recentred. It holds if their mean is much as far from the stored one as
// another group's would be.
func (s Spread) areAstray(logs [][]float64) bool {
	if len(logs) == 0 {
		return false
	}
	offset, variance := scatter(logs)
	allowances := []float64{
		max(0.5*s.Apart, 0.15*s.Within),     // for the drift between sessions
		2.5 * variance / float64(len(logs)), // for chance
		4 * max(0, 0.7*s.Within-variance),   // for rows of few classes, which vary less and lie off the mean
	}
	return offset > floats.Sum(allowances)
}

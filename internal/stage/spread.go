package stage

// Telling when rows are not those of the group whose name they bear.

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Spread has squared distances in the training set. It is zero where they are not known.
type Spread struct {
	Within float64 `json:"within"` // the mean one of a matrix from its group's mean
	Apart  float64 `json:"apart"`  // the median one between two groups' means
}

// spreadOf takes recentred matrices, and their groups' means.
func spreadOf(env job.Env, recentred, means [][]float64) (s Spread, err error) {
	const enoughPairs = 20
	if len(means) < 2 {
		return s, nil
	}
	offset, variance, err := scatter(env, recentred)
	if err != nil {
		return s, err
	}
	var relative [][]float64
	for _, i := range lists.Sample(len(means), enoughPairs, 0) {
		whiten, err := riemann.InvSqrt.Of(env, means[i])
		if err != nil {
			return s, err
		}
		relative = append(relative, matrix.Product(matrix.Product(whiten, means[(i+len(means)/2)%len(means)]), whiten))
	}
	logs, err := logsOf(env, relative)
	if err != nil {
		return s, err
	}
	return Spread{offset + variance, lists.Median(lists.Map(logs, func(v []float64) float64 { return floats.Dot(v, v) }))}, nil
}

func logsOf(env job.Env, matrices [][]float64) ([][]float64, error) {
	n := matrix.Side(matrices[0])
	return riemann.Tangents(env, manifold.NewGeometry(manifold.LEM), matrices, device.Zeros(n, n))
}

// scatter returns the squared distance of two or more matrices' mean from the identity, and their variance.
func scatter(env job.Env, matrices [][]float64) (offset, variance float64, err error) {
	logs, err := logsOf(env, matrices)
	if err != nil {
		return 0, 0, err
	}
	mean, count := matrix.Average(logs), float64(len(logs))
	for _, v := range logs {
		distance := floats.Distance(v, mean, 2)
		variance += distance * distance / (count - 1)
	}
	return floats.Dot(mean, mean), variance, nil
}

// areAstray holds for one group's recentred matrices if their mean is much as far from its own as another group's would be.
func (s Spread) areAstray(env job.Env, recentred [][]float64) (bool, error) {
	const tooFew, enough = 7, 32
	if s.Within == 0 || len(recentred) <= tooFew {
		return false, nil
	}
	sample := lists.Pick(recentred, lists.Sample(len(recentred), enough, 0))
	offset, variance, err := scatter(env, sample)
	allowances := []float64{
		max(0.5*s.Apart, 0.15*s.Within),       // for the drift between sessions
		2.5 * variance / float64(len(sample)), // for chance
		4 * max(0, 0.7*s.Within-variance),     // for rows of few classes, which vary less and lie off the mean
	}
	return offset > floats.Sum(allowances), err
}

func astrayRemark(groups []string, rows int) Remark {
	slices.Sort(groups)
	return Remark{"astray", rows, fmt.Sprintf("lie far from the stored mean of the group whose name they bear (%s), about as "+
		"another person's would. If this file numbers its people anew, give %s or rename them; if the sensors have moved, %s stores "+
		"the new mean", lists.Quote(groups), option.NoGroups, option.Calibrate)}
}

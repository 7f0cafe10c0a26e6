package stacking

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// nonNegative minimises xᵀ G x − 2 bᵀ x over x ≥ 0, which is least squares given its normal equations. It is the method of Lawson
// and Hanson: let in the variable that would help most, solve, and step back wherever that makes one negative.
func nonNegative(gram [][]float64, b []float64) []float64 {
	const negligible = 1e-9
	x := make([]float64, len(b))
	var free []int
	for range 3 * len(b) {
		slopes := floats.SubTo(make([]float64, len(b)), b, linalg.Combine(gram, x))
		for _, i := range free {
			slopes[i] = 0
		}
		next := floats.MaxIdx(slopes)
		if !(slopes[next] > negligible*floats.Norm(b, math.Inf(1))) {
			break
		}
		for free = append(free, next); free != nil; {
			goal := solveAmong(gram, b, free)
			step, blocking := 1.0, -1
			for k, i := range free {
				if goal[k] < 0 && x[i]/(x[i]-goal[k]) < step {
					step, blocking = x[i]/(x[i]-goal[k]), i
				}
			}
			for k, i := range free {
				x[i] += step * (goal[k] - x[i])
			}
			if blocking < 0 {
				break
			}
			x[blocking] = 0
			free = lists.Keep(free, func(i int) bool { return i != blocking })
		}
	}
	return x
}

// solveAmong solves the equations of some variables, with the others at zero.
func solveAmong(gram [][]float64, b []float64, free []int) []float64 {
	const jitter = 1e-10 // for two members whose answers are the same
	system := mat.NewDense(len(free), len(free), nil)
	for k, i := range free {
		system.SetRow(k, lists.Pick(gram[i], free))
		system.Set(k, k, (1+jitter)*gram[i][i])
	}
	solution := mat.NewVecDense(len(free), nil)
	_ = solution.SolveVec(system, mat.NewVecDense(len(free), lists.Pick(b, free))) // Its error only warns of a large condition number.
	return solution.RawVector().Data
}

package manifold

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
)

// PEM is the power-Euclidean metric: Log is (X^θ − P^θ)/θ, and LEM's at θ = 0.
const PEM Metric = "PEM"

func init() {
	metrics[PEM] = formulas{log: pemLog, exp: flatExp(powerChart), hyperplanes: pemHyperplanes, chart: powerChart, space: euclidean, defaultTheta: 1}
}

// powerChart is X^θ, with steps that count 1/θ.
func powerChart(theta float64) chart {
	if theta == 0 {
		return lemChart(0)
	}
	c := spectralChart(solver.Power(theta), solver.Power(1/theta))
	c.unit = 1 / theta
	return c
}

func pemLog(x, logP *Node, theta float64) *Node {
	if theta == 0 {
		return lemLog(x, logP, theta)
	}
	return solver.Minus(pemCoordinates(x, logP, theta))
}

// pemHyperplanes is ⟨X^θ − P^θ, A⟩/θ.
func pemHyperplanes(x, logP, a *Node, theta float64) *Node {
	x, p := pemCoordinates(x, logP, theta)
	return flatLogits(x, p, a)
}

// pemCoordinates returns X^θ/θ and P^θ/θ, up to one constant. At small θ both are near I/θ and would cancel,
// so that is left out; at larger θ leaving it out would swamp matrices of small scale.
func pemCoordinates(x, logP *Node, theta float64) (chartX, chartP *Node) {
	if math.Abs(theta) < 0.1 {
		return apply("PEM", solver.BoxCox(theta), x), apply("PEM", solver.BoxCoxOfExp(theta), logP)
	}
	return apply("PEM", solver.ScaledPower(theta, 1/theta), x), DivScalar(apply("PEM", solver.Exponential(theta), logP), theta)
}

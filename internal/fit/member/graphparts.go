package member

// The steps of package signal, from a trial to a matrix as graphs, so that a gradient can reach the trial.
// Trials are (batch, channels, time).

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/layers"
)

// BuildLinear applies a function that is linear in each channel, and treats all alike. Its matrix is its answer to an impulse at each
// sample, so the graph cannot differ from the function on the host.
func BuildLinear(trials *Node, f func(trial [][]float64) [][]float64) *Node {
	return ops.Times(trials, ConstAs(trials, f(device.Identity(trials.Shape().Dim(-1)).Rows())))
}

// BuildFiltered is signal.Filtered.
func BuildFiltered(trials *Node, filters [][]float64) *Node {
	return ops.T(ops.Times(ops.T(trials), ops.T(ConstAs(trials, filters))))
}

// BuildLess takes a level from each channel.
func BuildLess(trials *Node, levels []float64) *Node {
	return Sub(trials, Reshape(ConstAs(trials, levels), 1, len(levels), 1))
}

// BuildCovariance is signal.Covariance, with the shrinkage of a named estimator.
func BuildCovariance(trials *Node, estimator string) *Node {
	covariance, samples := layers.Covariance(trials), trials.Shape().Dim(2)
	switch estimator {
	case "oas":
		return buildOAS(covariance, samples)
	case "lwf":
		m := momentsOf(covariance)
		norms := Div(ReduceAndKeep(Square(Sub(trials, ReduceAndKeep(trials, ReduceMean, 2))), ReduceSum, 1), m.power)
		excess := Sub(ReduceAndKeep(Square(norms), ReduceSum, 2), MulScalar(m.square, samples))
		return m.shrunk(DivScalar(excess, samples*samples))
	}
	return covariance
}

// buildOAS is signal.ApplyOAS.
func buildOAS(covariance *Node, samples int) *Node {
	m := momentsOf(covariance)
	return m.shrunk(DivScalar(Add(m.square, Square(m.channels)), samples+1))
}

// moments are signal.Moments. All but the two matrices are (batch, 1, 1).
type moments struct {
	covariance *Node
	// identity has a 0 for each channel that is flat.
	identity                *Node
	channels, power, square *Node
}

func momentsOf(covariance *Node) (m moments) {
	m.covariance = covariance
	m.identity = StopGradient(ops.Keep(ConvertDType(GreaterThan(covariance, ZerosLike(covariance)), covariance.DType()), Equal))
	m.channels = ops.Trace(m.identity)
	// A part of a trial may be wholly flat. Its identity is then zero, so any power will do.
	isLive := GreaterThan(m.channels, ZerosLike(m.channels))
	m.power = Where(isLive, Div(ops.Trace(covariance), MaxScalar(m.channels, 1)), OnesLike(m.channels))
	m.square = ReduceAndKeep(Square(Div(covariance, m.power)), ReduceSum, 1, 2)
	return m
}

// shrunk takes ρ times the spread.
func (m moments) shrunk(numerator *Node) *Node {
	const leastSpread = 1e-12
	rho := ClipScalar(Div(numerator, MaxScalar(Sub(m.square, m.channels), leastSpread)), 0, 1)
	return Add(Mul(OneMinus(rho), m.covariance), Mul(Mul(rho, m.power), m.identity))
}

// BuildBlockDiagonal is linalg.BlockDiagonal.
func BuildBlockDiagonal(blocks []*Node) *Node {
	return ops.Join(lists.Map(lists.Range(0, len(blocks)), func(row int) *Node {
		cells := slices.Repeat([]*Node{ZerosLike(blocks[row])}, len(blocks))
		cells[row] = blocks[row]
		return ops.Join(cells, 2)
	}), 1)
}

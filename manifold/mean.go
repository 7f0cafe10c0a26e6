package manifold

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
)

// A Mean is the affine-invariant Fréchet mean G of some matrices.
type Mean struct {
	Matrix []float64 // n×n, by rows
	// Residual is ‖mean log(G^-½ X G^-½)‖, which bounds the distance to the true mean.
	Residual  float64
	Converged bool
	Steps     int
}

// FrechetMean returns the mean of matrices (N, n, n), to about the precision of their dtype.
// It takes a tensor, not a node, because the number of steps depends on the data.
func FrechetMean(ctx context.Context, be compute.Backend, x *tensors.Tensor) (Mean, error) {
	matrices, err := device.Read(x)
	if err != nil || x.Rank() != 3 || x.Shape().Dim(1) != x.Shape().Dim(2) {
		return Mean{}, fmt.Errorf("FrechetMean: the input must be float32 or float64 of shape (N, n, n), got %s", x.Shape())
	}
	averager := NewAverager(be, x.DType(), 1)
	defer averager.Close()
	return averager.Mean(ctx, matrices.Rows(), math.Pow(ops.Epsilon(x.DType()), 0.7))
}

// An Averager finds many Fréchet means with one compilation. Many goroutines may use it at once.
type Averager struct{ target device.Target }

// NewAverager computes in dtype, on that many of the backend's devices.
func NewAverager(be compute.Backend, dtype dtypes.DType, devices int) *Averager {
	return &Averager{device.Target{Backend: be, DType: dtype, Devices: max(devices, 1)}}
}

// Close does nothing, as the compiled graphs are the backend's.
//
// Deprecated: There is no need to call it.
func (a *Averager) Close() {}

// weighedLogs is Σ weight · log(A X Aᵀ), where A whitens the current mean.
func weighedLogs(_ *model.Scope, in []*graph.Node) []*graph.Node {
	x, weights, whiten := in[0], in[1], in[2]
	logs := solver.Apply(logarithm, x, solver.Frame{Matrix: whiten})
	return []*graph.Node{device.Total(solver.Combine(logs, weights))}
}

// movedFrame is A ← exp(−V/2) A and its inverse. Moving A this way also transports V, so steps can be compared.
func movedFrame(_ *model.Scope, in []*graph.Node) []*graph.Node {
	whiten, colour, step := in[0], in[1], powerFrame(in[2], -0.5)
	return []*graph.Node{ops.Times(step.Matrix, whiten), ops.Times(colour, step.Inverse)}
}

const (
	maxMeanSteps = 200
	// The residual has reached rounding when this many steps do not lower it.
	meanPatience = 5
)

// Mean averages n×n matrices, each given by rows, until the residual is at most tolerance or stops falling.
// It starts at the arithmetic mean and takes Barzilai and Borwein's step, since a fixed one diverges on
// dispersed matrices.
func (a *Averager) Mean(ctx context.Context, matrices [][]float64, tolerance float64) (Mean, error) {
	whiten, colour, err := arithmeticFrame(matrices)
	if err != nil {
		return Mean{}, err
	}
	n := whiten.Dims[0]
	best, tau := Mean{Residual: math.Inf(1)}, 1.0
	var bestColour, previous []float64
	var first float64
	reach := device.LogOf(ctx).Approach("finding the mean")
	defer reach(1)
	for step := 0; step <= min(best.Steps+meanPatience, maxMeanSteps); step++ {
		direction, err := a.meanLog(ctx, matrices, whiten)
		if err != nil {
			return Mean{}, err
		}
		if residual := floats.Norm(direction, 2); residual < best.Residual {
			best, bestColour = Mean{Residual: residual, Steps: step, Converged: residual <= tolerance}, colour.Data
		} else if bestColour == nil {
			return Mean{}, errNoMean
		}
		if best.Converged {
			break
		}
		first = max(first, best.Residual)
		reach(device.ShareOfFall(first, best.Residual, tolerance))
		if previous != nil {
			// The curvature is at least 1 everywhere, so no step need exceed 1.
			tau /= max(1-floats.Dot(direction, previous)/floats.Dot(previous, previous), tau)
		}
		previous = direction
		if whiten, colour, err = a.moved(whiten, colour, floats.ScaleTo(make([]float64, n*n), tau, direction)); err != nil {
			return Mean{}, err
		}
	}
	var mean mat.SymDense
	mean.SymOuterK(1, mat.NewDense(n, n, bestColour))
	best.Matrix = mat.DenseCopyOf(&mean).RawMatrix().Data
	return best, nil
}

// moved is movedFrame, on the host where that takes less time than the graph would to compile.
func (a *Averager) moved(whiten, colour device.Array, step []float64) (_, _ device.Array, err error) {
	const largestOnHost = 96
	n := whiten.Dims[0]
	if n > largestOnHost {
		move, giveBack := a.target.Single().Borrow(movedFrame, "move a mean", n)
		defer giveBack()
		moved, err := move.Run(nil, whiten, colour, device.Of(step, n, n))
		if err != nil {
			return whiten, colour, err
		}
		return moved[0], moved[1], nil
	}
	values, vectors, err := linalg.Decompose(step)
	if err != nil {
		return whiten, colour, errNoMean
	}
	exp := func(t float64) []float64 {
		return linalg.Recompose(values, vectors, func(value float64) float64 { return math.Exp(t * value) })
	}
	return device.Of(linalg.SquareProduct(exp(-0.5), whiten.Data), n, n), device.Of(linalg.SquareProduct(colour.Data, exp(0.5)), n, n), nil
}

var errNoMean = errors.New("the matrices have no Fréchet mean: one of them is not finite or not positive definite")

// arithmeticFrame returns L⁻¹ and L, where L Lᵀ is the arithmetic mean.
func arithmeticFrame(matrices [][]float64) (whiten, colour device.Array, err error) {
	if len(matrices) == 0 || len(matrices[0]) == 0 {
		return whiten, colour, errors.New("there are no matrices to average")
	}
	n := int(math.Sqrt(float64(len(matrices[0]))))
	for i, x := range matrices {
		if len(x) != n*n {
			return whiten, colour, fmt.Errorf("matrix %d has %d entries, not the %d×%[3]d of the first", i, len(x), n)
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(mat.NewSymDense(n, linalg.Average(matrices))) {
		return whiten, colour, errNoMean
	}
	var factor, inverse mat.TriDense
	cholesky.LTo(&factor)
	_ = inverse.InverseTri(&factor) // its error only warns of a large condition number
	return device.Of(mat.DenseCopyOf(&inverse).RawMatrix().Data, n, n), device.Of(mat.DenseCopyOf(&factor).RawMatrix().Data, n, n), nil
}

// meanLog sends the matrices to the devices anew at each step, which costs little beside their decomposition and keeps no copy.
func (a *Averager) meanLog(ctx context.Context, matrices [][]float64, whiten device.Array) ([]float64, error) {
	n := whiten.Dims[0]
	logs, giveBack := a.target.Borrow(weighedLogs, "mean of logarithms", n)
	defer giveBack()
	size := a.target.ChunkSize(n)
	sums := make([][]float64, (len(matrices)+size-1)/size)
	err := a.target.InChunks(ctx, len(matrices), size, func(from, to int) error {
		chunk, weights := device.PaddedTo(size, matrices[from:to], n, n), device.Zeros(size)
		chunk.Filler = matrices[from] // which whitens as safely as the rest
		floats.AddConst(1/float64(len(matrices)), weights.Data[:to-from])
		outputs, err := logs.Run(nil, chunk, device.Split(weights), whiten)
		if err == nil {
			sums[from/size] = outputs[0].Data[:n*n]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, sum := range sums[1:] { // in order, so that the result does not depend on the threads
		floats.Add(sums[0], sum)
	}
	return sums[0], nil
}

// Package riemann runs package manifold's graphs on matrices that lie on the host, each given by rows.
package riemann

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A Formula is a graph with one output and no variables.
type Formula func(in []*graph.Node) *graph.Node

func (f Formula) build(_ *model.Scope, in []*graph.Node) []*graph.Node { return []*graph.Node{f(in)} }

// Once runs a formula on the first device. name must be the formula's alone.
func (f Formula) Once(env job.Env, name string, inputs ...device.Array) (device.Array, error) {
	var shapes [][]int
	var given []device.Input
	for _, input := range inputs {
		shapes, given = append(shapes, input.Dims), append(given, input)
	}
	program, giveBack := env.Single().Borrow(f.build, name, shapes)
	defer giveBack()
	outputs, err := program.Run(nil, given...)
	if err != nil {
		return device.Array{}, err
	}
	return outputs[0], nil
}

// each runs a formula on chunks of matrices, its first input, and returns a row for each matrix.
func (f Formula) each(env job.Env, key any, matrices device.Matrices, shared ...device.Input) ([][]float64, error) {
	program, giveBack := env.Borrow(f.build, key, matrices.Size)
	defer giveBack()
	return program.Map(env, matrices, nil, shared...)
}

// Square wraps a matrix as an array.
func Square(x []float64) device.Array { return device.Of(x, matrix.Side(x), matrix.Side(x)) }

func listed(matrices [][]float64) device.Matrices {
	return device.Listed(matrices, matrix.Side(matrices[0]))
}

// Mean returns the Fréchet mean.
func Mean(env job.Env, matrices [][]float64) ([]float64, error) {
	const roughly = 1e-3
	if env.Rough {
		return MeanWithin(env, matrices, roughly)
	}
	return MeanWithin(env, matrices, max(1e-5, 1e3*ops.Epsilon(env.DType)))
}

// MeanWithin is Mean to a given residual.
func MeanWithin(env job.Env, matrices [][]float64, tolerance float64) ([]float64, error) {
	const tolerable = 1e-2
	mean, err := manifold.NewAverager(env.Backend, env.DType, env.Devices).Mean(env, matrices, tolerance)
	if err == nil && mean.Residual > tolerable {
		env.Warnf("a Fréchet mean did not converge (residual %.1g); try %s, or %s",
			mean.Residual, option.DType.Is("float64"), option.Metric.Is("LEM"))
	}
	return mean.Matrix, err
}

// Congruence returns Fᵀ X F for each matrix X.
func Congruence(env job.Env, matrices [][]float64, frame []float64) ([][]float64, error) {
	const largestAlone = 32 // that the host multiplies in less time than a call takes
	if n := matrix.Side(frame); len(matrices) == 1 && n <= largestAlone {
		return [][]float64{matrix.Congruence(matrices[0], frame)}, nil
	}
	congruence := Formula(func(in []*graph.Node) *graph.Node { return solver.Congruence(in[0], in[1]) })
	return congruence.each(env, "congruence", listed(matrices), Square(frame))
}

// Tangents returns the tangent vector of each matrix at the reference exp(logP).
func Tangents(env job.Env, g manifold.Geometry, matrices [][]float64, logP device.Array) ([][]float64, error) {
	tangent := Formula(func(in []*graph.Node) *graph.Node { return g.Vech(g.Log(in[0], in[1])) })
	return tangent.each(env, g, listed(matrices), logP)
}

// FromTangents is the inverse of Tangents for AIM.
func FromTangents(env job.Env, vectors [][]float64, logP device.Array) ([][]float64, error) {
	exponential := Formula(func(in []*graph.Node) *graph.Node {
		return ops.Sym(solver.Congruence(manifold.Expm(in[0]), manifold.Expm(graph.MulScalar(in[1], 0.5))))
	})
	tangents := device.Matrices{Count: len(vectors), Size: logP.Dims[0], At: func(i int) []float64 { return matrix.Unvech(vectors[i]) }}
	return exponential.each(env, "from tangents", tangents, logP)
}

// Eigenvalues returns those of each matrix, in no order.
func Eigenvalues(env job.Env, matrices device.Matrices) ([][]float64, error) {
	return Formula(func(in []*graph.Node) *graph.Node { return solver.Eigenvalues(in[0]) }).each(env, "eigenvalues", matrices)
}

// TangentsAfter sets vectors to the tangent vectors at the identity of Fᵀ X F, for each matrix X. A frame F that is nil is the identity.
// There is one graph to a size and a geometry, however many frames there are.
func TangentsAfter(env job.Env, g manifold.Geometry, vectors, matrices [][]float64, frame []float64) error {
	if g.Metric == manifold.AIM { // which at the identity is LEM, with no reference to decompose
		g.Metric = manifold.LEM
	}
	if logarithms := directLogarithms(env, g, matrix.Side(matrices[0])); logarithms != nil {
		return logarithms(vectors, matrices, frame)
	}
	if frame == nil {
		frame = device.Identity(matrix.Side(matrices[0])).Data
	}
	tangent := Formula(func(in []*graph.Node) *graph.Node { return TangentAfter(g, in[0], in[1]) })
	found, err := tangent.each(env, [2]any{"after a frame", g}, listed(matrices), Square(frame))
	for i := 0; err == nil && i < len(found); i++ {
		copy(vectors[i], found[i])
	}
	return err
}

// directLogarithms is nil unless the tangent vectors are plain logarithms, and the backend would find them with the processor's own
// kernels. Calling those directly spares a compilation for each size, and several copies of each matrix.
func directLogarithms(env job.Env, g manifold.Geometry, n int) func(vectors, matrices [][]float64, frame []float64) error {
	set, isDirect := solver.Direct(env.Backend, env.DType, n)
	if !isDirect || g.Metric != manifold.LEM || g.Alpha != 1 || g.Beta != 0 {
		return nil
	}
	logarithms := lists.Either(env.DType == dtypes.Float32, dense.Logarithms[float32], dense.Logarithms[float64])
	return func(vectors, matrices [][]float64, frame []float64) error {
		return env.Single().InChunks(env, len(matrices), 4*env.Single().ChunkSize(n), func(from, to int) error {
			logarithms(set, vectors[from:to], matrices[from:to], frame)
			return nil
		})
	}
}

// TangentAfter is TangentsAfter in a graph.
func TangentAfter(g manifold.Geometry, x, frame *graph.Node) *graph.Node {
	x = solver.Congruence(x, frame)
	if g.Metric == manifold.AIM || g.Metric == manifold.LEM {
		return g.Vech(manifold.Logm(x))
	}
	return g.Vech(g.Log(x, graph.ZerosLike(frame)))
}

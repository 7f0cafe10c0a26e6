package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// A view is examples as a layer sees them: conditioned, and perhaps recentred. The first rows are fitted, and the
// rest are held out. Nothing that is fitted depends on those.
type view struct {
	examples
	coding
	fitted   int
	n        int
	matrices [][]float64
	// final views get tight tolerances, and those of the search loose ones.
	final bool
	mean  []float64 // of the fitted rows, once it is known
}

// newView takes examples in memory.
func (e *engine) newView(ctx context.Context, x examples, c models.Conditioning, fitted, held []int) (*view, error) {
	v := &view{examples: x.subset(slices.Concat(fitted, held)), coding: x.subset(fitted).coding(), fitted: len(fitted), n: len(c.Kept), final: held == nil}
	for _, row := range fitted {
		v.matrices = append(v.matrices, c.Apply(x.Matrices[row]))
	}
	if held == nil {
		return v, nil
	}
	matrices, faults, err := e.inspector.Condition(ctx, c, x.Subset(held))
	for _, fault := range faults { // on the edge, and bad under this fold's scaling alone
		matrices[fault.Row] = device.Identity(v.n).Data
	}
	v.matrices = append(v.matrices, matrices...)
	return v, err
}

func (v *view) heldOut() examples { return v.subset(lists.Range(v.fitted, v.Len())) }

// labels returns the targets of some rows and their weights, which sum to about 1, padded to size.
func (c coding) labels(x examples, rows []int, size int) (targets, weights device.Array) {
	targets, weights = device.Zeros(size, len(x.outputs)), device.Zeros(size)
	for i, row := range rows {
		weights.Data[i] = c.encode(targets.Row(i), x, row) / float64(len(rows))
	}
	return targets, weights
}

func (v *view) fittedLabels(size int) (targets, weights device.Array) {
	return v.labels(v.examples, lists.Range(0, v.fitted), size)
}

func (e *engine) average(ctx context.Context, matrices [][]float64, final bool) ([]float64, error) {
	tolerance := 1e-3
	if final {
		tolerance = max(1e-5, 1e3*ops.Epsilon(e.DType))
	}
	mean, err := e.averager.Mean(ctx, matrices, tolerance)
	if err == nil && final && mean.Residual > 1e-2 {
		e.warn(fmt.Sprintf("a Fréchet mean did not converge (residual %.1g); try --dtype float64, or --metric LEM", mean.Residual))
	}
	return mean.Matrix, err
}

// meanOf returns the Fréchet mean of the fitted rows.
func (e *engine) meanOf(ctx context.Context, v *view) (mean device.Array, err error) {
	if v.mean == nil {
		v.mean, err = e.average(ctx, v.matrices[:v.fitted], v.final)
	}
	return device.Of(v.mean, v.n, v.n), err
}

func (e *engine) logarithm(p device.Array) (device.Array, error) {
	return e.compute("log", func(in []*graph.Node) *graph.Node { return manifold.Logm(in[0]) }, p)
}

// whitened returns G^-½ X G^-½ for each matrix.
func (e *engine) whitened(ctx context.Context, matrices [][]float64, mean device.Array) ([][]float64, error) {
	root, err := e.compute("inverse root", func(in []*graph.Node) *graph.Node { return manifold.InvSqrtm(in[0]) }, mean)
	if err != nil {
		return nil, err
	}
	congruence := e.program(e.target, func(in []*graph.Node) *graph.Node { return solver.Congruence(in[0], in[1]) }, "congruence")
	return congruence.Map(ctx, device.Listed(matrices, mean.Dims[0]), nil, root)
}

// features returns the tangent vectors of matrices at the reference exp(logP).
func (e *engine) features(ctx context.Context, g manifold.Geometry, matrices [][]float64, logP device.Array) ([][]float64, error) {
	tangent := e.program(e.target, func(in []*graph.Node) *graph.Node { return g.Vech(g.Log(in[0], in[1])) }, "features", g)
	return tangent.Map(ctx, device.Listed(matrices, logP.Dims[0]), nil, logP)
}

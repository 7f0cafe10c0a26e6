package train

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A design is a view's tangent vectors, computed once for all the steps and penalties of the convex fit.
// They are centred, and scaled by one factor to a mean ‖v‖² of 1.
type design struct {
	*view
	logP     device.Array
	centre   []float64
	scale    float64
	features [][]float64
	// factor is L in Z Zᵀ = L Lᵀ, for features Z that far outnumber the rows. The best weights lie in the span of the
	// fitted rows, so fitting on the short rows of L is the same problem. A row of L depends on no later row of Z.
	factor *mat.TriDense
}

var errNotFinite = errors.New("the loss is not finite: try --dtype float64, or a --theta nearer to 0")

func (e *engine) newDesign(ctx context.Context, v *view, g manifold.Geometry, logP device.Array) (*design, error) {
	features, err := e.features(ctx, g, v.matrices, logP)
	if err != nil {
		return nil, err
	}
	_, weights := v.fittedLabels(v.fitted)
	d := &design{view: v, logP: logP, centre: combined(features[:v.fitted], weights.Data), features: features}
	for i, row := range features {
		if floats.Sub(row, d.centre); i < v.fitted {
			d.scale += weights.Data[i] * floats.Dot(row, row)
		}
	}
	if d.scale = cmp.Or(math.Sqrt(d.scale), 1); !ops.Finite(d.scale) {
		return nil, errNotFinite
	}
	for _, row := range features {
		if floats.Scale(1/d.scale, row); !ops.Finite(floats.Sum(row)) { // a held-out row must not spoil the gradient
			clear(row)
		}
	}
	const mostRows = 1000 // beyond which the factor costs more than it saves
	if len(d.centre) > 3*e.capacity && e.capacity <= mostRows {
		err = e.factorise(d)
	}
	return d, err
}

func (e *engine) factorise(d *design) error {
	gram, err := e.compute("gram", func(in []*graph.Node) *graph.Node { return graph.Einsum("ik,jk->ij", in[0], in[0]) }, padded(d.features, e.capacity, len(d.centre)))
	if err != nil {
		return err
	}
	square := mat.NewSymDense(e.capacity, gram.Data).SliceSym(0, len(d.features)).(*mat.SymDense)
	for i := range d.features { // centred rows are dependent, and so are repeated ones
		square.SetSym(i, i, square.At(i, i)+1e4*ops.Epsilon(e.DType)*(1+square.At(i, i)))
	}
	var cholesky mat.Cholesky
	if cholesky.Factorize(square) {
		d.factor = &mat.TriDense{}
		cholesky.LTo(d.factor)
	}
	return nil
}

func padded(rows [][]float64, height, width int) device.Array {
	array := device.Zeros(height, width)
	for i, row := range rows {
		copy(array.Row(i), row)
	}
	return array
}

// rows returns what the layer is fitted on. It takes vectors of a triangular length.
func (d *design) rows(capacity int) device.Array {
	if d.factor == nil {
		return padded(d.features, capacity, len(d.centre))
	}
	rows := device.Zeros(capacity, ops.Triangle(int(math.Sqrt(float64(2*capacity)))+1))
	for i := range d.features {
		for j := range min(i+1, d.fitted) {
			rows.Row(i)[j] = d.factor.At(i, j)
		}
	}
	return rows
}

// expanded takes weights on rows to weights on features: W = w L⁻¹ Z.
func (d *design) expanded(w device.Array) device.Array {
	if d.factor == nil {
		return w
	}
	var mix mat.Dense
	short := mat.NewDense(w.Dims[0], w.Dims[1], w.Data).Slice(0, w.Dims[0], 0, d.fitted)
	_ = d.factor.SliceTri(0, d.fitted).(*mat.TriDense).SolveTo(&mix, true, short.T()) // its error only warns of a large condition number
	full := device.Zeros(w.Dims[0], len(d.centre))
	for k, row := range full.Rows() {
		copy(row, combined(d.features[:d.fitted], mat.Col(nil, k, &mix)))
	}
	return full
}

// layer folds the centre and the scale into W and b, which leaves the weights of a plain SPDRMLR.
func (d *design) layer(standardised arrays) arrays {
	w, b := standardised[weightsPath], standardised[biasesPath]
	for k, row := range w.Rows() {
		floats.Scale(1/d.scale, row)
		b.Data[k] -= floats.Dot(row, d.centre)
	}
	return arrays{referencePath: d.logP, weightsPath: w, biasesPath: b}
}

// inOwnUnits folds the targets' centre and spread into the last layer, in place.
func (c coding) inOwnUnits(weights arrays) arrays {
	for k := range c.centre {
		floats.Scale(c.spread[k], weights[weightsPath].Row(k))
		weights[biasesPath].Data[k] = weights[biasesPath].Data[k]*c.spread[k] + c.centre[k]
	}
	return weights
}

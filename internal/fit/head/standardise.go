package head

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
)

// features are a problem's tangent vectors, centred and scaled by one factor to a mean ‖v‖² of 1. A penalty then means the same on
// all data.
type features struct {
	*Problem
	coding  coding
	centre  []float64
	scale   float64
	vectors [][]float64
}

// standardised centres and scales the training rows, which are tangent vectors, in place.
func (p *Problem) standardised() (*features, error) {
	f := &features{Problem: p, coding: p.coding(), vectors: p.Train.Matrices}
	weights := f.coding.weights(p.Train)
	f.centre = linalg.Combine(f.vectors, weights)
	var variance float64
	for row, v := range f.vectors {
		floats.Sub(v, f.centre)
		variance += weights[row] * floats.Dot(v, v)
	}
	if f.scale = cmp.Or(math.Sqrt(variance), 1); !ops.Finite(f.scale) {
		return nil, errNotFinite
	}
	for _, v := range f.vectors {
		floats.Scale(1/f.scale, v)
	}
	return f, nil
}

// layer folds the centre and the scale into W and b, in place, which leaves the weights of a plain SPDRMLR.
func (f *features) layer(standardised arrays) arrays {
	w, b := standardised[WeightsPath], standardised[BiasesPath]
	for k, row := range w.Rows() {
		floats.Scale(1/f.scale, row)
		b.Data[k] -= floats.Dot(row, f.centre)
	}
	return f.coding.inOwnUnits(arrays{WeightsPath: w, BiasesPath: b})
}

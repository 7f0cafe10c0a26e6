package train

import (
	"context"

	"github.com/spdrmlr/spdrmlr/models"
)

// fitRMLR fits a candidate to a view. With batches, the view is a sample that gives the start.
func (e *engine) fitRMLR(ctx context.Context, v *view, c Candidate, batches *source) (fit, error) {
	var curve []float64
	d, err := e.heldDesign(ctx, v, c.Geometry)
	if err == nil && c.LearnedReference {
		d, curve, err = e.learnedDesign(ctx, d, c.Geometry)
	}
	if err != nil {
		return fit{}, err
	}
	fits, err := e.minimise(ctx, d, c.L2)
	if err != nil {
		return fit{}, err
	}
	f := fits[0]
	switch {
	case batches != nil:
		d.features = nil
		if f, err = e.refine(ctx, d, c, f.weights, *batches); err != nil {
			return f, err
		}
	case c.LearnedReference && c.L2 == e.fixedL2(): // the last fit starts over, and only its end continues the curve
		f.curve = append(curve, f.curve[len(f.curve)-1])
	}
	f.weights = d.inOwnUnits(d.layer(f.weights))
	return f, nil
}

// inBatches holds when an SPDRMLR is to be trained in mini-batches.
func (e *engine) inBatches(x examples) bool {
	return e.Model == models.RMLR && (e.exceedsMemory(x) || e.BatchSize > 0 || e.Epochs > 0)
}

package train

import (
	"cmp"
	"context"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
)

const (
	refineRate, refineBatch = 0.05, 256
	// Without --epochs, there are enough for this many steps, and at least two.
	refineSteps = 4000
)

// refine carries W and b on from a design's sample to all the rows, by Adam at a rate that falls to zero.
// The reference, and the features' centre and scale, stay the sample's.
func (e *engine) refine(ctx context.Context, d *design, c Candidate, start arrays, from source) (f fit, err error) {
	size := e.batchSize(from, refineBatch)
	perEpoch := len(from.rows) / size
	epochs := cmp.Or(e.Epochs, min(max(2, refineSteps/perEpoch), 100))
	s, err := e.adamStepper(func(scope *model.Scope, data []*Node, l2 *Node) *Node {
		x, targets, rowWeights, logP, centre, scale := data[0], data[1], data[2], data[3], data[4], data[5]
		features := Div(Sub(c.Vech(c.Log(x, logP)), centre), scale)
		return e.penalisedLoss(scope, onFeatures(scope, features, targets.Shape().Dim(1)), targets, rowWeights, l2)
	}, start, "refine", c.Geometry, size, d.n)
	defer s.Unlock()
	advance, step := e.stage("training in mini-batches", epochs*perEpoch), 0
	for epoch := 0; epoch < epochs && err == nil; epoch++ {
		f.curve = append(f.curve, 0)
		err = e.eachBatch(ctx, from, size, epoch, func(data []device.Input) error {
			if err := s.hold(append(data, d.logP, device.Of(d.centre, 1, len(d.centre)), device.Of([]float64{d.scale}))...); err != nil {
				return err
			}
			loss, weights, err := s.adamStep(ctx, refineRate*(1-float64(step)/float64(epochs*perEpoch)), c.L2)
			if err == nil {
				f.weights, f.curve[epoch], step = weights, f.curve[epoch]+loss/float64(perEpoch), step+1
				advance()
			}
			return err
		})
	}
	f.converged = err == nil
	return f, e.survive(err, f.weights)
}

package head

import (
	"cmp"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const (
	refineRate  = 0.05
	refineBatch = 256
	// Unless the user sets the epochs, there are enough for this many steps, and from 2 to 100.
	refineSteps = 4000
)

// refine carries W and b on from the sample to all the rows, by Adam at a rate that falls to zero.
// The reference, and the features' centre and scale, stay the sample's.
func (f *features) refine(env job.Env, c Choice, start arrays, batches Batches) (r Result, err error) {
	f.vectors = nil                                                                 // which are large
	f.coding.classWeights = codingOf(f.Task, batches.Rows, f.Balanced).classWeights // a sample may miss a rare class
	batches = batches.sized(refineBatch, f.Capacity)
	epochs := cmp.Or(batches.Epochs, min(max(2, refineSteps/batches.perEpoch()), 100))
	steps, step := epochs*batches.perEpoch(), 0
	advance := env.Begin("training in mini-batches", steps)
	standardisation := []device.Input{f.logP, device.Of(f.centre, 1, len(f.centre)), device.Of([]float64{f.scale})}

	key := []any{"refine", f.loss(), c.Geometry, batches.Size, f.Train.Size, len(f.Task.Outputs)}
	err = withAdam(env, f.loss().onMatrices(c.Geometry), start, key, func(s *stepper) error {
		for epoch := range epochs {
			r.Curve = append(r.Curve, 0)
			err := batches.each(env, f.coding, epoch, func(data []device.Input) error {
				if err := s.put(append(data, standardisation...)...); err != nil {
					return err
				}
				loss, weights, err := s.adamStep(env, refineRate*(1-float64(step)/float64(steps)), c.L2)
				if err != nil {
					return err
				}
				r.Weights = weights
				r.Curve[epoch] += loss / float64(batches.perEpoch())
				step++
				advance()
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	r.Converged = err == nil
	return r, survive(env, err, r.Weights)
}

// onMatrices is the convex objective with the features computed in the graph, at a given reference, centre and scale.
func (l loss) onMatrices(g manifold.Geometry) objective {
	return func(scope *model.Scope, data []*Node, l2 *Node) *Node {
		x, targets, rowWeights, logP, centre, scale := data[0], data[1], data[2], data[3], data[4], data[5]
		vectors := Div(Sub(g.Vech(g.Log(x, logP)), centre), scale)
		return l.penalised(scope, onFeatures(scope, vectors, targets.Shape().Dim(1)), targets, rowWeights, l2)
	}
}

package head

// The convex fit of W and b, on features that are computed once.

import (
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

func (l loss) convex(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
	targets, rowWeights, vectors := data[0], data[1], data[2]
	return l.penalised(scope, onFiniteVectors(scope, vectors, targets.Shape().Dim(1)), targets, rowWeights, l2)
}

// minimise returns the best W and b for the standardised features.
func (f *features) minimise(env device.Env, l2 float64) (r Result, err error) {
	env = f.forDescent(env)
	short := f.shortened()
	count, size := inParts(env, len(short.rows))
	data, err := place(env, count, append(f.coding.labels(f.Train, size), device.PaddedTo(size, short.rows, short.width))...)
	if err != nil {
		return r, err
	}
	defer data.free()
	if r, err = f.surface("convex", loss.convex, data, f.layerOn(short.width)...).minimum(env, l2); err == nil {
		r.Weights[WeightsPath] = f.expand(short.span, r.Weights[WeightsPath])
	}
	return r, err
}

// forDescent takes float32 where the penalty is only an estimate. That halves the memory that each step reads, and costs digits
// that the estimate does not have.
func (p *Problem) forDescent(env device.Env) device.Env {
	return lists.Either(p.IsEstimate, env.InFloat32(), env)
}

// layerOn returns the variables of the layer on rows of a width.
func (p *Problem) layerOn(width int) []variable {
	return []variable{{WeightsPath, []int{len(p.Task.Outputs), width}}, {BiasesPath, []int{len(p.Task.Outputs)}}}
}

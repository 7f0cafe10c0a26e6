package head

// The convex fit of W and b, on features that are computed once.

import (
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
)

func (l loss) convex(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
	targets, rowWeights, vectors := data[0], data[1], data[2]
	return l.penalised(scope, onFeatures(scope, vectors, targets.Shape().Dim(1)), targets, rowWeights, l2)
}

// minimise fits W and b at each penalty in turn, each from the last one's weights.
// The last result alone has its weights, which apply to the standardised features.
func (f *features) minimise(env job.Env, penalties ...float64) (results []Result, err error) {
	env = forDescent(env)
	short := f.shortened()
	trained := f.Train.Len()
	count, size := inParts(env, trained)
	data, err := place(env, count, append(f.coding.labels(f.Train, size), device.PaddedTo(size, short.rows[:trained], short.width))...)
	if err != nil {
		return nil, err
	}
	defer data.free()
	s := f.convexOn(short.width, data)
	var weights arrays
	err = s.path(env, penalties, func(d *descent) {
		weights = s.weightsAt(d.point)
		held := f.judge(f.coding, outputsOf(weights, short.rows[trained:]))
		results = append(results, Result{Held: held, Curve: d.curve, Converged: d.converged})
	})
	if err == nil && (!env.Rough || len(penalties) == 1) {
		weights[WeightsPath] = f.expand(short.span, weights[WeightsPath])
		results[len(results)-1].Weights = weights
	}
	return results, err
}

func (p *Problem) convexOn(width int, data parts) surface {
	return surface{name: "convex", loss: p.loss(), objective: loss.convex, variables: p.layerOn(width), parts: data, isLarge: p.IsLarge}
}

// layerOn returns the variables of the layer on rows of a width.
func (p *Problem) layerOn(width int) []variable {
	return []variable{{WeightsPath, []int{len(p.Task.Outputs), width}}, {BiasesPath, []int{len(p.Task.Outputs)}}}
}

// outputsOf applies a layer to rows, which may be shorter than its weights.
func outputsOf(layer arrays, rows [][]float64) [][]float64 {
	if len(rows) == 0 {
		return nil
	}
	w, length := layer[WeightsPath], largest(rows)
	outputs := dense.Product(dense.Of(padded(rows, len(rows), length).Data, len(rows), length),
		dense.Of(w.Data, w.Dims[0], w.Dims[1]).Part(0, 0, w.Dims[0], length).T()).AllRows()
	for _, own := range outputs {
		floats.Add(own, layer[BiasesPath].Data)
	}
	return outputs
}

package head

// A convex objective on the device, as L-BFGS sees it: a function of one flat vector.

import (
	"math"

	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
)

// A fit stops once it is sure to be no further than this above the optimum, relative to the loss. It is usually a hundred times nearer.
// The penalty that a search estimates is good to a factor of about three, which moves the loss by far more than the first.
const estimateGap, exactGap = 0.05, 1e-8

// A variable is one of an objective's.
type variable struct {
	path string
	dims []int
}

func (v variable) size() int { return device.Size(v.dims) }

type lossOn func(l loss, scope *model.Scope, data []*Node, l2 *Node) *Node

// A surface sums an objective over parts of the rows.
type surface struct {
	// name is the objective's alone, under which its graphs are kept.
	name      string
	loss      loss
	objective lossOn
	// variables are in the order of a point's entries, with W and b last.
	variables []variable
	parts     parts
	gap       float64
}

func (p *Problem) surface(name string, objective lossOn, data parts, variables ...variable) surface {
	return surface{name, p.loss(), objective, variables, data, lists.Either(p.IsEstimate, estimateGap, exactGap)}
}

func (s surface) size() (size int) {
	for _, v := range s.variables {
		size += v.size()
	}
	return size
}

// scaling allows for b's greater curvature. The d features share a variance of 1, so W's runs from b's own down to a d-th of it.
// Taking the geometric mean saves a third of the steps.
func (s surface) scaling() scaling {
	const mostFactor = 20 // as many features are far from independent
	weights, biases := s.variables[len(s.variables)-2], s.variables[len(s.variables)-1]
	return scaling{s.size() - biases.size(), min(math.Sqrt(float64(weights.dims[1])), mostFactor)}
}

// weightsAt cuts a point into the variables, without copying it.
func (s surface) weightsAt(point []float64) arrays {
	weights := arrays{}
	for _, v := range s.variables {
		weights[v.path], point = device.Of(point[:v.size():v.size()], v.dims...), point[v.size():]
	}
	return weights
}

// build takes the penalty and a part's data to the gradient, followed by the loss.
func (s surface) build() device.Build {
	s.parts = nil // which a kept program must not keep
	return func(scope *model.Scope, in []*Node) []*Node {
		weights := lists.Map(s.variables, func(v variable) *Node {
			return scope.WithInitializer(initializer.Zero).VariableWithShape(v.path[1:], shapes.Make(in[0].DType(), v.dims...)).NodeValue(in[0])
		})
		loss := s.objective(s.loss, scope, in[1:], in[0])
		return []*Node{Concatenate(lists.Map(append(Gradient(loss, weights...), loss), func(x *Node) *Node { return Reshape(x, -1) }), 0)}
	}
}

// minimum descends from zero to the optimum at a penalty. The result's weights are the variables.
func (s surface) minimum(env device.Env, l2 float64) (r Result, err error) {
	env.Target = env.Single()
	dims := lists.Map(s.parts[0], func(data device.Value) []int { return data[0].Shape().Dimensions })
	program, giveBack := env.Borrow(s.build(), s.name, s.loss, s.variables, dims)
	defer giveBack()
	penalty, err := env.Put(device.Of([]float64{l2 / float64(len(s.parts))}))
	if err != nil {
		return r, err
	}
	defer penalty.Free()
	// The bias is not penalised, so a large λ overstates the curvature. Such fits take few steps anyway.
	d := newDescent(s.size(), s.scaling(), goal{gap: s.gap, curvature: min(max(l2, 1e-7), 1e-4), epsilon: ops.Epsilon(env.DType)})
	reach := env.Approach("finding the weights")
	defer reach(1)
	for !d.done {
		result, err := s.evaluate(env, program, s.weightsAt(d.trial), penalty)
		if err == nil {
			err = d.tell(result[s.size()], result[:s.size()])
		}
		if err != nil {
			return r, err
		}
		reach(d.share)
	}
	return Result{Head: Head{Weights: s.weightsAt(d.point)}, Curve: d.curve, Converged: d.converged}, nil
}

// evaluate adds up the parts in their order, so that the sum does not depend on the cores.
func (s surface) evaluate(env device.Env, program *device.Program, point arrays, penalty device.Value) (sum []float64, err error) {
	variables, err := device.PutAll(env.Target, point)
	if err != nil {
		return nil, err
	}
	defer variables.Free()
	const atOnce, fewParts = 32, 2 // which take less time than waking another core does
	for first := 0; first < len(s.parts); first += atOnce {
		results := make([][]float64, min(atOnce, len(s.parts)-first))
		err := env.InChunks(env, len(results), fewParts, func(from, to int) error {
			for i := from; i < to; i++ {
				outputs, err := program.Run(variables, s.parts.inputs(penalty, first+i)...)
				if err != nil {
					return err
				}
				results[i] = outputs[0].Data
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if first == 0 {
			sum, results = results[0], results[1:]
		}
		for _, result := range results {
			floats.Add(sum, result)
		}
	}
	return sum, nil
}

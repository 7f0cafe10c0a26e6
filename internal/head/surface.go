package head

// A convex objective on the device, as L-BFGS sees it: a function of one flat vector.

import (
	"math"
	"slices"

	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// How far above the optimum, relative to the loss, a fit may stop: when it is rough, when it is large, and otherwise.
const roughGap, largeGap, finalGap = 1e-2, 1e-4, 1e-8

// forDescent is the env for a surface and its data. A rough fit to standardised features loses nothing in float32.
func forDescent(env job.Env) job.Env { return lists.Either(env.Rough, env.InFloat32(), env) }

// A variable is one of an objective's.
type variable struct {
	path string
	dims []int
}

func (v variable) size() int { return device.Size(v.dims) }

// A surface sums an objective over parts of the rows. Many goroutines may descend it at once.
type surface struct {
	// name is the objective's alone, under which its graphs are kept.
	name      string
	loss      loss
	objective func(l loss, scope *model.Scope, data []*Node, l2 *Node) *Node
	// variables are in the order of a point's entries, with W and b last.
	variables []variable
	parts     parts
	isLarge   bool
}

func (s surface) size() (size int) {
	for _, v := range s.variables {
		size += v.size()
	}
	return size
}

// penalised counts the entries before b.
func (s surface) penalised() int { return s.size() - s.variables[len(s.variables)-1].size() }

// newDescent allows for b's greater curvature. The d features share a variance of 1, so W's runs from b's own down to a d-th of it.
// Taking the geometric mean saves a third of the steps.
func (s surface) newDescent() *descent {
	const mostFactor = 20 // as many features are far from independent
	features := s.variables[len(s.variables)-2].dims[1]
	return newDescent(s.size(), scaling{s.penalised(), min(math.Sqrt(float64(features)), mostFactor)})
}

// weightsAt cuts a point into the variables, without copying it.
func (s surface) weightsAt(point []float64) arrays {
	weights := arrays{}
	for _, v := range s.variables {
		weights[v.path], point = device.Of(point[:v.size():v.size()], v.dims...), point[v.size():]
	}
	return weights
}

// build takes the penalty and a part's data to (fits, size + 1): the gradient of each fit, and then its loss.
// Several fits are one layer with so many times the outputs, each output's side by side, and the objective has a loss for each.
func (s surface) build(fits int) device.Build {
	s.parts = nil // which a kept program must not keep
	return func(scope *model.Scope, in []*Node) []*Node {
		weights := lists.Map(s.variables, func(v variable) *Node {
			shape := shapes.Make(in[0].DType(), slices.Concat([]int{v.dims[0] * fits}, v.dims[1:])...)
			return scope.WithInitializer(initializer.Zero).VariableWithShape(v.path[1:], shape).NodeValue(in[0])
		})
		losses := Reshape(s.objective(s.loss, scope, in[1:], in[0]), fits, 1)
		gradients := lists.Map(Gradient(ReduceAllSum(losses), weights...), func(gradient *Node) *Node {
			return Reshape(Transpose(Reshape(gradient, gradient.Shape().Dim(0)/fits, fits, -1), 0, 1), fits, -1)
		})
		return []*Node{Concatenate(append(gradients, losses), 1)}
	}
}

// borrow returns the program for parts of those dimensions.
func (s surface) borrow(env job.Env, dims [][]int, fits int) (_ *device.Program, giveBack func()) {
	return env.Borrow(s.build(fits), s.name, s.loss, s.variables, dims, fits)
}

// trials returns the variables of build, as views of the descents' trial points.
func (s surface) trials(descents []*descent) map[string]device.Padded {
	trials := map[string]device.Padded{}
	for fit, d := range descents {
		for path, weights := range s.weightsAt(d.trial) {
			if size := weights.Dims[0] * len(descents); fit == 0 {
				trials[path] = device.PaddedTo(size, make([][]float64, size), weights.Dims[1:]...)
			}
			for k, row := range weights.Rows() {
				trials[path].Rows[k*len(descents)+fit] = row
			}
		}
	}
	return trials
}

// descend takes each descent to the optimum at a penalty. One call of the graph serves them all.
func (s surface) descend(env job.Env, l2 float64, descents ...*descent) error {
	env.Target = env.Single()
	dims := lists.Map(s.parts[0], func(data device.Value) []int { return data[0].Shape().Dimensions })
	program, giveBack := s.borrow(env, dims, len(descents))
	defer giveBack()
	penalty, err := env.Put(device.Of([]float64{l2 / float64(len(s.parts))}))
	if err != nil {
		return err
	}
	defer penalty.Free()
	// The bias is not penalised, so a large λ overstates the curvature. Such fits take few steps anyway.
	aim := goal{gap: lists.Either(s.isLarge, largeGap, finalGap), curvature: min(max(l2, 1e-7), 1e-4), epsilon: ops.Epsilon(env.DType)}
	if env.Rough {
		aim.gap = roughGap
	}
	for _, d := range descents {
		d.restart(aim)
	}
	trials, reach := s.trials(descents), env.Approach("finding the weights")
	defer reach(1)
	for slices.ContainsFunc(descents, func(d *descent) bool { return !d.done }) {
		results, err := s.evaluate(env, program, trials, penalty)
		if err != nil {
			return err
		}
		for i, d := range descents {
			if result := results.Row(i); !d.done {
				if err := d.tell(result[s.size()], result[:s.size()]); err != nil {
					return err
				}
			}
		}
		reach(descents[0].share)
	}
	return nil
}

// evaluate adds up the parts in their order, so that the sum does not depend on the cores.
func (s surface) evaluate(env job.Env, program *device.Program, trials map[string]device.Padded, penalty device.Value,
) (sum device.Array, err error) {
	variables, err := device.PutAll(env.Target, trials)
	if err != nil {
		return sum, err
	}
	defer variables.Free()
	const atOnce, fewParts = 32, 2 // which take less time than waking another core does
	for first := 0; first < len(s.parts); first += atOnce {
		results := make([]device.Array, min(atOnce, len(s.parts)-first))
		err := env.InChunks(env, len(results), fewParts, func(from, to int) error {
			for i := from; i < to; i++ {
				outputs, err := program.Run(variables, s.parts.inputs(penalty, first+i)...)
				if err != nil {
					return err
				}
				results[i] = outputs[0]
			}
			return nil
		})
		if err != nil {
			return sum, err
		}
		if first == 0 {
			sum, results = results[0], results[1:]
		}
		for _, result := range results {
			floats.Add(sum.Data, result.Data)
		}
	}
	return sum, nil
}

// path minimises at each penalty in turn, each from where the last ended, and hands use the descent every time.
func (s surface) path(env job.Env, penalties []float64, use func(d *descent)) error {
	d := s.newDescent()
	for i, l2 := range penalties {
		if i > 0 {
			d.history = d.history.repenalised(s.penalised(), l2-penalties[i-1])
		}
		if err := s.descend(env, l2, d); err != nil {
			return err
		}
		use(d)
	}
	return nil
}

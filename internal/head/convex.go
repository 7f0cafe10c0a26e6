package head

// The convex fit of W and b, on features that are computed once.

import (
	"errors"
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

const (
	// How far above the optimum, relative to the loss, a fit may stop: when it is rough, and at the end.
	roughGap, finalGap = 1e-2, 1e-8
	maxConvexSteps     = 2000
	// The last step's outputs stay here, so that held-out rows are scored for nothing.
	outputsScope = "/outputs"
)

// minimise fits W and b at each penalty in turn, each from the last one's weights.
// The last result alone has its weights, which apply to the standardised features.
func (f *features) minimise(env job.Env, penalties ...float64) ([]Result, error) {
	rows, short, err := f.shortened(env)
	if err != nil {
		return nil, err
	}
	results, err := f.solve(env, convexFit{
		name: "convex", objective: f.loss().convex, start: f.zeroLayer(rows.Dims[1]),
		data: []device.Array{rows, f.coding.targets(f.Train, f.Capacity), f.coding.weights(f.Train, f.Capacity)},
		held: lists.Range(f.Train.Len(), len(f.vectors)),
	}, penalties)
	if err == nil && (!env.Rough || len(penalties) == 1) {
		weights := results[len(results)-1].Weights
		weights[WeightsPath] = f.expand(short, weights[WeightsPath])
	}
	return results, err
}

func (f *features) zeroLayer(width int) arrays {
	return arrays{WeightsPath: device.Zeros(len(f.Task.Outputs), width), BiasesPath: device.Zeros(len(f.Task.Outputs))}
}

// A convexFit is an objective with all that it runs on.
type convexFit struct {
	name      string
	objective objective
	data      []device.Array // the vectors, the targets, the rows' weights, and whatever else the objective takes
	start     arrays
	held      []int // where the held-out rows are among the vectors
}

// solve returns a result for each penalty, and the last with its weights.
func (f *features) solve(env job.Env, fit convexFit, penalties []float64) (results []Result, err error) {
	var shapes [][]int
	for _, array := range slices.Concat(fit.data, lists.Map(slices.Sorted(maps.Keys(fit.start)), fit.startOf)) {
		shapes = append(shapes, array.Dims)
	}
	s, giveBack := borrowStepper(env.Single(), fit.objective, lbfgs{}, fit.name, f.loss(), shapes)
	defer giveBack()
	inputs := lists.Map(fit.data, func(array device.Array) device.Input { return array })
	if err := errors.Join(s.put(inputs...), s.write(outputsScope, arrays{"/all": device.Zeros(fit.data[1].Dims...)})); err != nil {
		return nil, err
	}
	weights, results := fit.start, make([]Result, len(penalties))
	for i, l2 := range penalties {
		if results[i], weights, err = s.descend(env, weights, l2); err != nil {
			return nil, err
		}
		if f.Held == nil {
			continue
		}
		all, err := s.read(outputsScope)
		if err != nil {
			return nil, err
		}
		results[i].Held = f.judge(f.coding, lists.Pick(all["/all"].Rows(), fit.held))
	}
	results[len(results)-1].Weights = weights
	return results, nil
}

func (fit convexFit) startOf(path string) device.Array { return fit.start[path] }

// shown leaves the outputs where solve reads them.
func shown(scope *model.Scope, outputs *graph.Node) *graph.Node {
	scope.Store().GetVariable(outputsScope + "/all").SetNodeValue(outputs)
	return outputs
}

func (l loss) convex(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
	vectors, targets, rowWeights := data[0], data[1], data[2]
	outputs := onFeatures(scope, vectors, targets.Shape().Dim(1))
	return l.penalised(scope, shown(scope, outputs), targets, rowWeights, l2)
}

// descend runs L-BFGS from a start, and returns the weights that it accepted last.
func (s *stepper) descend(env job.Env, start arrays, l2 float64) (r Result, weights arrays, err error) {
	if err := errors.Join(s.write(modelScope, start), s.forget(lbfgsScope)); err != nil {
		return r, nil, err
	}
	for step, accepted := 1, false; !r.Converged && (step <= maxConvexSteps || !accepted); step++ {
		status, err := s.lbfgsStep(env, l2)
		if err != nil {
			return r, nil, err
		}
		if accepted = status[statusAccepted] > 0; accepted {
			r.Curve = append(r.Curve, status[statusLoss])
		}
		r.Converged = hasConverged(env, status, l2)
	}
	weights, err = s.acceptedWeights(start)
	return r, weights, err
}

func (s *stepper) lbfgsStep(env job.Env, l2 float64) (status []float64, err error) {
	if err := env.Err(); err != nil {
		return nil, err
	}
	if _, err := s.step(l2); err != nil {
		return nil, err
	}
	state, err := s.read(lbfgsScope + "/status")
	if err != nil {
		return nil, err
	}
	status = state["/now"].Data
	if !ops.Finite(status[statusLoss] + status[statusPromise]) {
		return nil, errNotFinite
	}
	return status, nil
}

// hasConverged uses that the penalty makes the objective λ-convex in W, so that the gap to the optimum is at most ‖g‖²/2λ.
func hasConverged(env job.Env, status []float64, l2 float64) bool {
	// The bias is not penalised, so a large λ overstates the curvature. Such fits take few steps anyway.
	curvature := min(max(l2, 1e-7), 1e-4)
	loss, gap := max(status[statusLoss], 1e-4), finalGap
	if env.Rough {
		gap = roughGap
	}
	atRounding := status[statusPromise] <= ops.Epsilon(env.DType)*loss
	return atRounding || status[statusAccepted] > 0 && status[statusGradient] <= 2*curvature*gap*loss
}

// acceptedWeights cuts the optimiser's flat point into arrays of the given ones' shapes.
func (s *stepper) acceptedWeights(like arrays) (arrays, error) {
	state, err := s.read(lbfgsScope + "/accepted")
	if err != nil {
		return nil, err
	}
	point, weights := state["/point"].Data, arrays{}
	for _, path := range slices.Sorted(maps.Keys(like)) {
		size := len(like[path].Data)
		weights[path], point = device.Of(point[:size:size], like[path].Dims...), point[size:]
	}
	return weights, nil
}

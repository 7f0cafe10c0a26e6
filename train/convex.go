package train

import (
	"context"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

const (
	// How far above the optimum, relative to the loss, a fit may stop: in the search, and at the end.
	searchGap, finalGap = 1e-2, 1e-8
	maxConvexSteps      = 2000
	// The last step's outputs stay here, so that held-out rows are scored for nothing.
	outputsScope = "/outputs"
)

// A fit is weights, and how training came to them.
type fit struct {
	weights   arrays
	held      [][]float64 // outputs for the held-out rows
	curve     []float64   // the objective at each accepted step, or each epoch
	heldCurve []float64   // a network's loss on held-out rows
	converged bool
}

// minimise fits W and b to a design at each penalty in turn, each from the last one's weights.
// The last fit alone has its weights, which apply to the design's features.
func (e *engine) minimise(ctx context.Context, d *design, penalties ...float64) ([]fit, error) {
	rows, outputs := d.rows(e.capacity), len(d.outputs)
	s := shared(e, func() *stepper { return newStepper(e.target.Single(), e.convexObjective, lbfgs{}) }, "convex", rows.Dims, outputs)
	targets, rowWeights := d.fittedLabels(e.capacity)
	s.Lock()
	defer s.Unlock()
	if err := s.hold(rows, targets, rowWeights); err != nil {
		return nil, err
	}
	if err := s.write(outputsScope, arrays{"/all": device.Zeros(e.capacity, outputs)}); err != nil {
		return nil, err
	}
	fits, weights := make([]fit, len(penalties)), arrays{weightsPath: device.Zeros(outputs, rows.Dims[1]), biasesPath: device.Zeros(outputs)}
	for i, l2 := range penalties {
		var err error
		if fits[i], err = e.descend(ctx, s, d, weights, l2); err != nil {
			return nil, err
		}
		weights, fits[i].weights = fits[i].weights, nil
	}
	weights[weightsPath] = d.expanded(weights[weightsPath])
	fits[len(fits)-1].weights = weights
	return fits, nil
}

func (e *engine) convexObjective(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
	features, targets, rowWeights := data[0], data[1], data[2]
	outputs := onFeatures(scope, features, targets.Shape().Dim(1))
	scope.Store().GetVariable(outputsScope + "/all").SetNodeValue(outputs)
	return e.penalisedLoss(scope, outputs, targets, rowWeights, l2)
}

// descend runs L-BFGS. The penalty makes the objective λ-convex in W, so the gap to the optimum is at most ‖g‖²/2λ.
func (e *engine) descend(ctx context.Context, s *stepper, d *design, start arrays, l2 float64) (f fit, err error) {
	if err := s.write(modelScope, start); err != nil {
		return f, err
	}
	if err := s.forget(lbfgsScope); err != nil {
		return f, err
	}
	// The bias is not penalised, so a large λ overstates the curvature. Such fits take few steps anyway.
	curvature, gap := min(max(l2, 1e-7), 1e-4), searchGap
	if d.final {
		gap = finalGap
	}
	for step := 1; !f.converged; step++ {
		if err := ctx.Err(); err != nil {
			return f, err
		}
		if _, err := s.step(l2); err != nil {
			return f, err
		}
		state, err := s.read(lbfgsScope + "/status")
		if err != nil {
			return f, err
		}
		status := state["/now"].Data
		if !ops.Finite(status[statusLoss] + status[statusPromise]) {
			return f, errNotFinite
		}
		loss, accepted := max(status[statusLoss], 1e-4), status[statusAccepted] > 0
		atRounding := status[statusPromise] <= ops.Epsilon(e.DType)*loss
		if f.converged = atRounding || accepted && status[statusGradient] <= 2*curvature*gap*loss; accepted {
			if f.curve = append(f.curve, status[statusLoss]); step >= maxConvexSteps {
				break
			}
		}
	}
	return f, f.readAccepted(s, d, start[weightsPath].Dims)
}

func (f *fit) readAccepted(s *stepper, d *design, dims []int) error {
	state, err := s.read(lbfgsScope)
	if err != nil {
		return err
	}
	point := state["/point"].Data
	f.weights = arrays{biasesPath: device.Of(point[:dims[0]], dims[0]), weightsPath: device.Of(point[dims[0]:], dims...)}
	outputs, err := s.read(outputsScope)
	if err == nil {
		f.held = d.decoded(outputs["/all"].Rows()[d.fitted:d.Len()])
	}
	return err
}

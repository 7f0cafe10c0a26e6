package head

import (
	"maps"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A Predictor is a head with its weights on the device. Many goroutines may use it at once.
type Predictor struct {
	program   *device.Program
	giveBack  func()
	variables device.Variables
	// linear stands in for the rest, for a head with blocks or people.
	linear *linear
}

// framePath is a variable that no layer has: a matrix F, by which X ← Fᵀ X F comes first.
const framePath = "/frame"

// isFramed holds where the reference becomes a frame. AIM at P is LEM at the identity after whitening by P^-½, so no prediction
// has to decompose the reference.
func (a Architecture) isFramed() bool { return a.Kind == RMLR && a.Metric == manifold.AIM }

// predicting returns the program from n×n matrices to outputs.
func (a Architecture) predicting(env job.Env, n, outputs int) (_ *device.Program, giveBack func()) {
	return env.Borrow(func(scope *model.Scope, in []*graph.Node) []*graph.Node {
		x, layers := in[0], a
		if a.isFramed() {
			frame := scope.VariableWithShape(framePath[1:], shapes.Make(x.DType(), n, n))
			x, layers.Metric = solver.Congruence(x, frame.NodeValue(x)), manifold.LEM
		}
		return []*graph.Node{layers.Build(scope, x, outputs)}
	}, "predict", a, n, outputs)
}

// Predictor readies the head for n×n matrices. Call Close when done.
func (h Head) Predictor(env job.Env, n, outputs int) (*Predictor, error) {
	if h.isLinear() {
		return &Predictor{linear: newLinear(h)}, nil
	}
	weights := maps.Clone(h.Weights)
	delete(weights, classLogitsPath)
	if logP := weights[ReferencePath]; h.isFramed() && len(logP.Data) == n*n { // or else the program says what it lacks
		frame, err := riemann.Exp.Of(env, floats.ScaleTo(make([]float64, n*n), -0.5, logP.Data))
		if err != nil {
			return nil, err
		}
		weights[ReferencePath], weights[framePath] = device.Zeros(n, n), riemann.Square(frame)
	}
	variables, err := device.PutAll(env.Target, weights)
	if err != nil {
		return nil, err
	}
	program, giveBack := h.predicting(env, n, outputs)
	return &Predictor{program: program, giveBack: giveBack, variables: variables}, nil
}

// Outputs returns the logits or the targets of each row.
func (p *Predictor) Outputs(env job.Env, rows *dataset.Set) ([][]float64, error) {
	if p.linear != nil {
		return p.linear.outputs(env, rows)
	}
	return p.program.Map(env, device.Listed(rows.Matrices, rows.Size), p.variables)
}

// Compilations counts the graphs that serve it.
func (p *Predictor) Compilations() int {
	if p.linear != nil {
		return 0
	}
	return p.program.Compilations()
}

// Close frees the weights.
func (p *Predictor) Close() {
	if p.linear == nil {
		p.variables.Free()
		p.giveBack()
	}
}

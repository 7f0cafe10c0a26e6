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

// Predictor readies the head for n×n matrices. Call Close when done.
//
// AIM at the reference P is LEM at the identity after whitening by P^-½. So no prediction has to decompose the reference.
func (h Head) Predictor(env job.Env, n, outputs int) (*Predictor, error) {
	if h.isLinear() {
		return &Predictor{linear: newLinear(h)}, nil
	}
	h.Weights = maps.Clone(h.Weights)
	delete(h.Weights, classLogitsPath)
	logP := h.Weights[ReferencePath]
	if h.Kind != RMLR || h.Metric != manifold.AIM || len(logP.Data) != n*n {
		return h.onDevice(env, n, outputs)
	}
	frame, err := riemann.Exp.Of(env, floats.ScaleTo(make([]float64, n*n), -0.5, logP.Data))
	if err != nil {
		return nil, err
	}
	h.Metric = manifold.LEM
	h.Weights[ReferencePath], h.Weights[framePath] = device.Zeros(n, n), riemann.Square(frame)
	return h.onDevice(env, n, outputs)
}

func (h Head) onDevice(env job.Env, n, outputs int) (*Predictor, error) {
	variables, err := device.PutAll(env.Target, h.Weights)
	if err != nil {
		return nil, err
	}
	a, framed := h.Architecture, variables[framePath] != nil
	program, giveBack := env.Borrow(func(scope *model.Scope, in []*graph.Node) []*graph.Node {
		x := in[0]
		if framed {
			frame := scope.VariableWithShape(framePath[1:], shapes.Make(x.DType(), n, n))
			x = solver.Congruence(x, frame.NodeValue(x))
		}
		return []*graph.Node{a.Build(scope, x, outputs)}
	}, "predict", a, framed, n, outputs)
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

package train

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/models"
)

const (
	networkRate, networkBatch, maxEpochs = 0.02, 64, 300
	// The rate halves whenever this many epochs, and this many steps, bring no better held-out loss.
	patientEpochs, patientSteps = 4, 60
	// Training stops at this many halvings.
	halvings = 4
)

// fitNetworks trains each candidate, scores it on the held-out rows, and returns the best one's fit.
func (e *engine) fitNetworks(ctx context.Context, s split, candidates []Candidate) (winner fit, err error) {
	for i := range candidates {
		f, err := e.fitNetwork(ctx, s, candidates[i])
		if err != nil {
			return f, err
		}
		if candidates[i].score(s.heldOut(), f.held); best(candidates[:i+1], candidates[i].Recentred) == &candidates[i] {
			winner = f
		}
	}
	return winner, nil
}

// fitNetwork runs Adam until the held-out loss stops falling, and keeps the weights that had the lowest.
func (e *engine) fitNetwork(ctx context.Context, s split, c Candidate) (fit, error) {
	size, outputs := e.batchSize(s.from, networkBatch), len(s.outputs)
	start, err := e.initialWeights(ctx, s.view, c.Architecture)
	if err != nil {
		return fit{}, err
	}
	trainer, err := e.adamStepper(func(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
		return e.penalisedLoss(scope, c.Build(scope, data[0], outputs), data[1], data[2], l2)
	}, start, "network", c.Architecture, size, s.n)
	defer trainer.Unlock()
	if err != nil {
		return fit{}, err
	}
	saved := e.checkpointFor(s, c, size)
	p, err := saved.resume(trainer)
	epochs, patience := cmp.Or(e.Epochs, maxEpochs), max(patientEpochs, patientSteps/(len(s.from.rows)/size))
	advance := e.stage("training "+c.Architecture.String(), epochs-len(p.Curve))
	for err == nil && len(p.Curve) < epochs && p.Halvings < halvings {
		if err = e.runEpoch(ctx, trainer, s, c, size, &p); err == nil {
			if p.Stale >= patience {
				p.Stale, p.Halvings = 0, p.Halvings+1
			}
			err = saved.save(trainer, p)
			advance()
		}
	}
	if err := e.survive(err, p.Best); err != nil {
		return fit{}, err
	}
	f := fit{weights: p.Best, curve: p.Curve, heldCurve: p.HeldCurve, converged: p.Halvings == halvings}
	f.held, err = e.heldOutputs(ctx, s.view, c.Architecture, f.weights)
	f.weights = s.inOwnUnits(f.weights)
	return f, err
}

// startingRate falls with the size of the last layer: Adam moves every weight by about the rate, so the logits
// of a larger layer move further.
func startingRate(a models.Architecture, n int) float64 {
	const usualSize = 12
	return networkRate * min(1, usualSize/float64(slices.Min(append([]int{n}, a.Dims...))))
}

func (e *engine) runEpoch(ctx context.Context, trainer *stepper, s split, c Candidate, size int, p *progress) error {
	var total float64
	var last arrays
	err := e.eachBatch(ctx, s.from, size, len(p.Curve), func(data []device.Input) error {
		if err := trainer.hold(data...); err != nil {
			return err
		}
		loss, weights, err := trainer.adamStep(ctx, math.Ldexp(startingRate(c.Architecture, s.n), -p.Halvings), c.L2)
		if err == nil {
			total, last = total+loss, weights
		}
		return err
	})
	if p.Best == nil {
		p.Best = last
	}
	if err != nil {
		return err
	}
	outputs, err := e.heldOutputs(ctx, s.view, c.Architecture, last)
	if err != nil {
		return err
	}
	c.score(s.heldOut(), outputs)
	loss := float64(c.LogLoss)
	if e.Task == regress {
		loss = float64(1 - c.R2)
	}
	if !ops.Finite(loss) {
		return errDiverged
	}
	const noticeable = 1e-3
	if p.Stale++; p.HeldCurve == nil || loss < slices.Min(p.HeldCurve) {
		if p.Best = last; p.HeldCurve == nil || loss < slices.Min(p.HeldCurve)-noticeable {
			p.Stale = 0
		}
	}
	p.Curve, p.HeldCurve = append(p.Curve, total/float64(len(s.from.rows)/size)), append(p.HeldCurve, loss)
	return nil
}

func (e *engine) heldOutputs(ctx context.Context, v *view, a models.Architecture, weights arrays) ([][]float64, error) {
	variables, err := e.target.PutAll(weights)
	if err != nil {
		return nil, err
	}
	defer variables.Free()
	count := len(v.outputs)
	forward := shared(e, func() *device.Program {
		return e.target.Program(func(scope *model.Scope, in []*graph.Node) []*graph.Node {
			return []*graph.Node{a.Build(scope, in[0], count)}
		})
	}, "forward", a)
	outputs, err := forward.Map(ctx, device.Listed(v.matrices[v.fitted:], v.n), variables)
	if err != nil {
		return nil, err
	}
	return v.decoded(outputs), nil
}

// initialWeights are the layers' own, except that a per-class layer, having no bias, starts with its points amid the data.
func (e *engine) initialWeights(ctx context.Context, v *view, a models.Architecture) (arrays, error) {
	store := model.NewStore()
	defer store.Finalize()
	store.SetParam(model.ParamInitialSeed, int64(e.Seed<<1|1)) // 0 would ask for the clock
	result, err := model.CallOnce(e.target.Backend, store, func(scope *model.Scope, g *graph.Graph) *graph.Node {
		a.Build(scope, graph.Zeros(g, shapes.Make(e.DType, 1, v.n, v.n)), len(v.outputs))
		return graph.ScalarZero(g, e.DType)
	})
	if device.Free(result); err != nil {
		return nil, err
	}
	weights, err := readVariables(store, "", e.target)
	if err != nil || a.Kind != models.PerClass {
		return weights, err
	}
	mean, err := e.meanOf(ctx, v)
	if err != nil {
		return nil, err
	}
	logMean, err := e.logarithm(mean)
	for _, point := range weights[referencePath].Rows() {
		copy(point, logMean.Data)
	}
	return weights, err
}

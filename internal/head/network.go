package head

// Training the per-class classifier and SPDNets.

import (
	"cmp"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/score"
)

const (
	networkRate  = 0.02
	networkBatch = 64
	maxEpochs    = 300
	// The rate halves whenever this many epochs, and this many steps, bring no noticeably better held-out loss.
	patientEpochs, patientSteps, noticeable = 4, 60, 1e-3
	// Training stops at this many halvings.
	halvings = 4
)

// A network is one choice on its way to being trained.
type network struct {
	*Problem
	Choice
	coding  coding
	batches Batches
	progress
}

// FitNetwork runs Adam until the held-out loss stops falling, and keeps the weights that had the lowest.
func (p *Problem) FitNetwork(env job.Env, c Choice, batches Batches) (Result, error) {
	n := &network{Problem: p, Choice: c, coding: p.coding(), batches: batches.sized(networkBatch, p.Capacity)}
	start, err := n.initialWeights(env)
	if err != nil {
		return Result{}, err
	}
	outputs := len(p.Task.Outputs)
	key := []any{"network", p.loss(), c.Architecture, n.batches.Size, p.Train.Size, outputs}
	err = withAdam(env, p.loss().ofNetwork(c.Architecture, outputs), start, key, func(s *stepper) error { return n.train(env, s) })
	if err := survive(env, err, n.Best); err != nil {
		return Result{}, err
	}
	r := Result{Curve: n.Curve, HeldCurve: n.HeldCurve, Converged: n.Halvings == halvings}
	r.Held, err = n.judgeWeights(env, n.Best)
	r.Head = Head{Architecture: c.Architecture, Weights: n.coding.inOwnUnits(n.Best)}
	return r, err
}

func (l loss) ofNetwork(a Architecture, outputs int) objective {
	return func(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
		x, targets, rowWeights := data[0], data[1], data[2]
		return l.penalised(scope, a.Build(scope, x, outputs), targets, rowWeights, l2)
	}
}

func (n *network) train(env job.Env, s *stepper) (err error) {
	saved := n.checkpoint(env)
	if n.progress, err = saved.resume(env, s); err != nil {
		return err
	}
	epochs := cmp.Or(n.batches.Epochs, maxEpochs)
	patience := max(patientEpochs, patientSteps/n.batches.perEpoch())
	advance := env.Begin("training "+n.String(), epochs-len(n.Curve))
	for len(n.Curve) < epochs && n.Halvings < halvings {
		if err := n.runEpoch(env, s); err != nil {
			return err
		}
		if n.Stale >= patience {
			n.Stale = 0
			n.Halvings++
		}
		if err := saved.save(s, n.progress); err != nil {
			return err
		}
		advance()
	}
	return nil
}

// rate falls with the size of the last layer: Adam moves every weight by about the rate, so the logits
// of a larger layer move further.
func (n *network) rate() float64 {
	const usualSize = 12
	last := slices.Min(append([]int{n.Train.Size}, n.Dims...))
	return math.Ldexp(networkRate*min(1, usualSize/float64(last)), -n.Halvings)
}

func (n *network) runEpoch(env job.Env, s *stepper) error {
	var total float64
	var last arrays
	err := n.batches.each(env, n.coding, len(n.Curve), func(data []device.Input) error {
		if err := s.put(data...); err != nil {
			return err
		}
		loss, weights, err := s.adamStep(env, n.rate(), n.L2)
		if err == nil {
			total, last = total+loss, weights
		}
		return err
	})
	if n.Best == nil {
		n.Best = last
	}
	if err != nil {
		return err
	}
	held, err := n.judgeWeights(env, last)
	if err != nil {
		return err
	}
	heldLoss := held.Loss(n.Balanced)
	if !ops.Finite(heldLoss) {
		return errDiverged
	}
	lowest := slices.Min(append([]float64{math.Inf(1)}, n.HeldCurve...))
	if heldLoss < lowest {
		n.Best = last
	}
	n.Stale++
	if heldLoss < lowest-noticeable {
		n.Stale = 0
	}
	n.Curve = append(n.Curve, total/float64(n.batches.perEpoch()))
	n.HeldCurve = append(n.HeldCurve, heldLoss)
	return nil
}

func (n *network) judgeWeights(env job.Env, weights arrays) (held score.Tally, err error) {
	predictor, err := Head{Architecture: n.Architecture, Weights: weights}.Predictor(env, n.Train.Size, len(n.Task.Outputs))
	if err != nil {
		return held, err
	}
	defer predictor.Close()
	outputs, err := predictor.Outputs(env, n.Held)
	if err != nil {
		return held, err
	}
	return n.judge(n.coding, outputs), nil
}

// initialWeights are the layers' own, except that a per-class layer, having no bias, starts with its points amid the data.
func (n *network) initialWeights(env job.Env) (arrays, error) {
	store := model.NewStore()
	defer store.Finalize()
	store.SetParam(model.ParamInitialSeed, int64(n.batches.Seed<<1|1)) // 0 would ask for the clock
	nothing, err := model.CallOnce(env.Backend, store, func(scope *model.Scope, g *graph.Graph) *graph.Node {
		n.Build(scope, graph.Zeros(g, shapes.Make(env.DType, 1, n.Train.Size, n.Train.Size)), len(n.Task.Outputs))
		return graph.Iota(g, shapes.Make(dtypes.Int8, 1), 0) // the Go backend needs an output that is newer than every variable
	})
	if err != nil {
		return nil, err
	}
	device.Free(nothing)
	weights, err := readVariables(store, "", env.Target)
	if err != nil || n.Kind != PerClass {
		return weights, err
	}
	logMean, err := n.logMean(env)
	for _, point := range weights[ReferencePath].Rows() {
		copy(point, logMean.Data)
	}
	return weights, err
}

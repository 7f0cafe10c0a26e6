package train

import (
	"context"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const (
	referenceSteps = 100
	referenceRate  = 0.1 // of W and b
	// The variable is the reference's move in these units, so that Adam's one rate is a tenth as large for it.
	referenceUnit = 0.1
	// The search takes a third of the steps at three times the rate, which ends about as low.
	searchHaste = 3
)

// curved holds for the metrics whose reference matters. In the others it only shifts the bias.
func curved(metric manifold.Metric) bool { return metric == manifold.AIM || metric == manifold.BWM }

// heldDesign has the reference at the Fréchet mean, or for a flat metric at the identity.
func (e *engine) heldDesign(ctx context.Context, v *view, g manifold.Geometry) (*design, error) {
	logP := device.Zeros(v.n, v.n)
	if curved(g.Metric) {
		mean, err := e.meanOf(ctx, v)
		if err == nil {
			logP, err = e.logarithm(mean)
		}
		if err != nil {
			return nil, err
		}
	}
	return e.newDesign(ctx, v, g, logP)
}

// learnedDesign starts from the held reference and its best W and b, and learns all three with Adam.
// It returns the design at the reference that this reaches, and the objective on the way.
func (e *engine) learnedDesign(ctx context.Context, held *design, g manifold.Geometry) (*design, []float64, error) {
	l2 := e.fixedL2()
	fits, err := e.minimise(ctx, held, l2)
	if err != nil {
		return nil, nil, err
	}
	// AIM is invariant under congruence, so its steps are taken where the mean is the identity and all directions are alike.
	matrices, origin, mean := held.matrices[:held.fitted], held.logP, device.Identity(held.n)
	if g.Metric == manifold.AIM {
		origin, mean = device.Zeros(held.n, held.n), device.Of(held.mean, held.n, held.n)
		if matrices, err = e.whitened(ctx, matrices, mean); err != nil {
			return nil, nil, err
		}
	}
	start := fits[0].weights
	start[referencePath] = device.Zeros(held.n, held.n)
	move, curve, err := e.learnReference(ctx, held.view, g, matrices, origin, start)
	if err != nil {
		return nil, nil, err
	}
	logP, err := e.compute("unwhiten", func(in []*Node) *Node {
		return manifold.Logm(ops.Congruence(manifold.Expm(movedReference(in[0], in[1])), manifold.Sqrtm(in[2])))
	}, origin, move, mean)
	if err != nil {
		return nil, nil, err
	}
	learned, err := e.newDesign(ctx, held.view, g, logP)
	return learned, append(fits[0].curve, curve...), err
}

func movedReference(origin, move *Node) *Node { return Add(origin, MulScalar(move, referenceUnit)) }

func (e *engine) learnReference(ctx context.Context, v *view, g manifold.Geometry, matrices [][]float64, origin device.Array, start arrays) (move device.Array, curve []float64, err error) {
	size := e.evenly(e.capacity)
	s, err := e.adamStepper(e.referenceObjective(g), start, "reference", g, size, v.n)
	defer s.Unlock()
	if err != nil {
		return move, nil, err
	}
	targets, rowWeights := v.fittedLabels(size)
	if err := s.hold(device.Split(device.Stack(matrices, size, v.n)), device.Split(targets), device.Split(rowWeights), origin); err != nil {
		return move, nil, err
	}
	var good arrays
	steps, rate := referenceSteps, referenceRate
	if !v.final {
		steps, rate = steps/searchHaste, rate*searchHaste
	}
	for range steps {
		loss, weights, err := s.adamStep(ctx, rate, e.fixedL2())
		if err != nil {
			return good[referencePath], curve, e.survive(err, good)
		}
		good, curve = weights, append(curve, loss)
	}
	return good[referencePath], curve, nil
}

// referenceObjective is the convex objective with the features, their centre and their scale all in the graph.
func (e *engine) referenceObjective(g manifold.Geometry) objective {
	return func(scope *model.Scope, data []*Node, l2 *Node) *Node {
		x, targets, rowWeights, origin := data[0], data[1], data[2], data[3]
		move := scope.VariableWithShape(layers.ReferenceVariable, origin.Shape()).NodeValue(x)
		v := g.Log(x, movedReference(origin, move))
		raw := layers.NewSPDRMLR(scope, v, targets.Shape().Dim(1)).Metric(g.Metric).Theta(g.Theta).AlphaBeta(g.Alpha, g.Beta).InputTangent(true).Done()
		// Centring and scaling the outputs is the same as doing so to the features, which are many more. β is left out of the scale.
		mean := func(rows *Node) *Node {
			return device.Total(combination(Reshape(rows, x.Shape().Dim(0), -1), rowWeights))
		}
		variance := Sub(ReduceAllSum(mean(Square(v))), ReduceAllSum(Square(mean(v))))
		outputs := Div(Sub(raw, InsertAxes(mean(raw), 0)), Sqrt(MulScalar(variance, g.Alpha)))
		outputs = Add(outputs, InsertAxes(scope.GetVariable(layers.BiasesVariable).NodeValue(x), 0))
		return e.penalisedLoss(scope, outputs, targets, rowWeights, l2)
	}
}

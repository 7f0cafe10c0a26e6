package head

// Learning the reference of a curved metric.

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const (
	referenceSteps = 100
	referenceRate  = 0.1 // of W and b
	// The variable is the reference's move in these units, so that Adam's one rate is a tenth as large for it.
	referenceUnit = 0.1
	// A rough fit takes a third of the steps at three times the rate, which ends about as low.
	roughHaste = 3
)

// atLearnedReference starts from the fixed reference and its best W and b, and learns all three with Adam.
// It returns the features at the reference that this reaches, and the objective on the way.
func (f *features) atLearnedReference(env job.Env, g manifold.Geometry, l2 float64) (*features, []float64, error) {
	results, err := f.minimise(env, l2)
	if err != nil {
		return nil, nil, err
	}
	f.vectors = nil // which are large
	learn := f.learnReference
	if g.Metric == manifold.AIM {
		learn = f.learnWhitened
	}
	logP, curve, err := learn(env, g, l2, f.Train, f.logP, results[0].Weights)
	if err != nil {
		return nil, nil, err
	}
	learned, err := f.featuresAt(env, g, logP, f.Disposable)
	return learned, append(results[0].Curve, curve...), err
}

// learnWhitened uses that AIM is invariant under congruence. It takes the steps where the origin is the identity,
// and all directions are alike.
func (f *features) learnWhitened(env job.Env, g manifold.Geometry, l2 float64, rows *dataset.Set, logOrigin device.Array, start arrays,
) (logP device.Array, curve []float64, err error) {
	power := func(exponent float64) ([]float64, error) {
		return riemann.Exp.Of(env, floats.ScaleTo(make([]float64, len(logOrigin.Data)), exponent, logOrigin.Data))
	}
	whiten, err := power(-0.5)
	if err != nil {
		return logP, nil, err
	}
	whitened := *rows
	if whitened.Matrices, err = riemann.Congruence(env, rows.Matrices, whiten); err != nil {
		return logP, nil, err
	}
	if riemann.SuitsFloat32(whitened.Matrices[0], false) {
		env = forDescent(env)
	}
	if logP, curve, err = f.learnReference(env, g, l2, &whitened, device.Zeros(logOrigin.Dims...), start); err != nil {
		return logP, nil, err
	}
	colour, err := power(0.5)
	if err != nil {
		return logP, nil, err
	}
	reference, err := riemann.Exp.Of(env, logP.Data)
	if err != nil {
		return logP, nil, err
	}
	logP.Data, err = riemann.Log.Of(env, matrix.Product(matrix.Product(colour, reference), colour))
	return logP, curve, err
}

// learnReference returns the logarithm of the reference that full-batch Adam reaches from an origin.
func (f *features) learnReference(env job.Env, g manifold.Geometry, l2 float64, rows *dataset.Set, logOrigin device.Array, start arrays,
) (logP device.Array, curve []float64, err error) {
	steps, rate := referenceSteps, referenceRate
	if env.Rough {
		steps, rate = steps/roughHaste, rate*roughHaste
	}
	size := evenly(env, device.Rounded(f.Capacity))
	start[ReferencePath] = device.Zeros(logOrigin.Dims...)
	var good arrays
	key := []any{"reference", f.loss(), g, size, rows.Size, len(f.Task.Outputs)}
	err = withAdam(env, f.loss().withReference(g), start, key, func(s *stepper) error {
		if err := s.put(append(f.coding.batch(rows, size), logOrigin)...); err != nil {
			return err
		}
		for range steps {
			loss, weights, err := s.adamStep(env, rate, l2)
			if err != nil {
				return err
			}
			good, curve = weights, append(curve, loss)
		}
		return nil
	})
	if err := survive(env, err, good); err != nil {
		return logP, nil, err
	}
	move := good[ReferencePath]
	floats.AddScaledTo(move.Data, logOrigin.Data, referenceUnit, move.Data)
	return move, curve, nil
}

// withReference is the convex objective with the features, their centre and their scale all in the graph.
func (l loss) withReference(g manifold.Geometry) objective {
	return func(scope *model.Scope, data []*Node, l2 *Node) *Node {
		x, targets, rowWeights, logOrigin := data[0], data[1], data[2], data[3]
		move := scope.VariableWithShape(layers.ReferenceVariable, logOrigin.Shape()).NodeValue(x)
		v := g.Log(x, Add(logOrigin, MulScalar(move, referenceUnit)))
		raw := layers.NewSPDRMLR(scope, v, targets.Shape().Dim(1)).
			Metric(g.Metric).Theta(g.Theta).AlphaBeta(g.Alpha, g.Beta).InputTangent(true).Done()

		// Centring and scaling the outputs is the same as doing so to the features, which are many more. β is left out of the scale.
		mean := func(rows *Node) *Node {
			return device.Total(ops.Contract("i,ij->j", rowWeights, Reshape(rows, x.Shape().Dim(0), -1)))
		}
		variance := Sub(ReduceAllSum(mean(Square(v))), ReduceAllSum(Square(mean(v))))
		outputs := Div(Sub(raw, InsertAxes(mean(raw), 0)), Sqrt(MulScalar(variance, g.Alpha)))
		outputs = Add(outputs, InsertAxes(scope.GetVariable(layers.BiasesVariable).NodeValue(x), 0))
		return l.penalised(scope, outputs, targets, rowWeights, l2)
	}
}

package layers

import (
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const (
	batchNormMomentum = 0.1
	batchNormEpsilon  = 1e-5

	runningMeanVariable, runningVarianceVariable = "running_mean", "running_variance"
)

// BatchNorm is Riemannian batch normalisation:
//
//	C = G^-½ X G^-½,  v = mean ‖log C‖²,  Y = B^½ C^(s/√(v + 1e-5)) B^½.
//
// In training G is the batch's Fréchet mean, which carries no gradient, and the running G and v move a tenth
// of the way toward the batch's. Evaluation uses the running ones. The variables are "bias" (log B) and
// "log_scale" (log s), learned from 0, and "running_mean" and "running_variance", from I and 1.
//
// A matrix that has no logarithm, such as a zero one, gives NaN for itself and is left out of the statistics.
type BatchNorm struct {
	scope     *model.Scope
	x         *Node
	meanSteps int
}

// NewBatchNorm starts a layer on matrices (…, n, n), whose leading axes are all batch. Call Done to build it.
func NewBatchNorm(scope *model.Scope, x *Node) *BatchNorm {
	return &BatchNorm{scope: scope, x: x, meanSteps: 1}
}

// MeanSteps sets how many steps lead from the batch's arithmetic mean toward its Fréchet mean. The default is 1.
func (l *BatchNorm) MeanSteps(steps int) *BatchNorm {
	l.meanSteps = checkedMeanSteps(steps)
	return l
}

func checkedMeanSteps(steps int) int {
	if steps < 0 {
		exceptions.Panicf("BatchNorm: MeanSteps must not be negative, got %d", steps)
	}
	return steps
}

// Done builds the layer and returns its output, of the input's shape.
func (l *BatchNorm) Done() *Node {
	n := ops.CheckSquare("BatchNorm", l.x)
	x := ops.Stacked(l.x)
	runningMean := variable(l.scope, runningMeanVariable, identities, x, n, n).SetTrainable(false)
	runningVariance := variable(l.scope, runningVarianceVariable, initializer.One, x).SetTrainable(false)
	mean, variance := ops.Stacked(runningMean.NodeValue(x)), Reshape(runningVariance.NodeValue(x), 1)
	batch := partitionOf(Ones(x.Graph(), shapes.Make(x.DType(), x.Shape().Dim(0), 1)))
	if !l.scope.IsTraining(x.Graph()) {
		return ReshapeWithShape(normalised(l.scope, batch, batch.logs(x, mean), variance), l.x.Shape())
	}

	batch = batch.withoutBad(x)
	batchMean := batch.means(x, l.meanSteps)
	logs := batch.logs(x, batchMean)
	batchVariance := batch.variances(logs)
	share := MulScalar(MinScalar(batch.counts, 1), batchNormMomentum)
	runningMean.SetNodeValue(Reshape(moveToward(mean, batchMean, share), n, n))
	runningVariance.SetNodeValue(Reshape(blend(variance, batchVariance, share)))
	return ReshapeWithShape(normalised(l.scope, batch, logs, batchVariance), l.x.Shape())
}

// normalised is B^½ exp(log C · s/√(v + ε)) B^½.
func normalised(scope *model.Scope, batch partition, logs, variances *Node) *Node {
	n := logs.Shape().Dim(-1)
	logBias := variable(scope, "bias", initializer.Zero, logs, n, n).NodeValue(logs)
	logScale := variable(scope, "log_scale", initializer.Zero, logs).NodeValue(logs)
	powers := batch.spread(Div(Exp(logScale), Sqrt(AddScalar(variances, batchNormEpsilon))))
	y := solver.Congruence(manifold.Expm(Mul(logs, InsertAxes(powers, -1, -1))), manifold.Expm(MulScalar(logBias, 0.5)))
	return batch.orNaN(y)
}

func identities(g *Graph, shape shapes.Shape) *Node { return ops.Eye(Zeros(g, shape)) }

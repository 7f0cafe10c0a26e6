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
)

// BatchNorm is Riemannian batch normalisation:
//
//	C = G^-½ X G^-½,  v = mean ‖log C‖²,  Y = B^½ C^(s/√(v + 1e-5)) B^½.
//
// In training G is the batch's Fréchet mean, which carries no gradient, and the running G and v move a tenth
// of the way toward the batch's. Evaluation uses the running ones. The variables are "bias" (log B) and
// "log_scale" (log s), learned from 0, and "running_mean" and "running_variance", from I and 1.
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
	if steps < 0 {
		exceptions.Panicf("BatchNorm: MeanSteps must not be negative, got %d", steps)
	}
	l.meanSteps = steps
	return l
}

// Done builds the layer and returns its output, of the input's shape.
func (l *BatchNorm) Done() *Node {
	n := ops.CheckSquare("BatchNorm", l.x)
	x, training := ops.Stacked(l.x), l.scope.IsTraining(l.x.Graph())
	identity := func(g *Graph, shape shapes.Shape) *Node { return ops.Eye(Zeros(g, shape)) }
	runningMean := variable(l.scope, "running_mean", identity, x, n, n).SetTrainable(false)
	runningVariance := variable(l.scope, "running_variance", initializer.One, x).SetTrainable(false)
	logBias := variable(l.scope, "bias", initializer.Zero, x, n, n).NodeValue(x)
	logScale := variable(l.scope, "log_scale", initializer.Zero, x).NodeValue(x)

	mean, variance := runningMean.NodeValue(x), runningVariance.NodeValue(x)
	if training {
		batchMean := l.batchMean(x)
		runningMean.SetNodeValue(manifold.StepToward(mean, batchMean, batchNormMomentum))
		mean = batchMean
	}
	logC := manifold.Logm(solver.Congruence(x, manifold.InvSqrtm(mean)))
	if training {
		batchVariance := ReduceAllMean(ReduceSum(Square(logC), 1, 2))
		runningVariance.SetNodeValue(Add(variance, MulScalar(Sub(batchVariance, variance), batchNormMomentum)))
		variance = batchVariance
	}
	power := Div(Exp(logScale), Sqrt(AddScalar(variance, batchNormEpsilon)))
	y := solver.Congruence(manifold.Expm(Mul(logC, power)), manifold.Expm(MulScalar(logBias, 0.5)))
	return Reshape(y, l.x.Shape().Dimensions...)
}

func (l *BatchNorm) batchMean(x *Node) *Node {
	mean := ReduceMean(x, 0)
	for range l.meanSteps {
		mean = manifold.StepToward(mean, x, 1)
	}
	return StopGradient(mean)
}

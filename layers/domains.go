package layers

// The Fréchet means of the parts of a batch. A plain batch is one domain.

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A partition says which matrices of a batch belong to each domain. Those that belong to none have no say in anything.
type partition struct {
	members *Node // (batch, domains), of 0 and 1
	belongs *Node // (batch), of booleans
	counts  *Node // (domains)
}

func partitionOf(members *Node) partition {
	inAny := ReduceSum(members, 1)
	return partition{members, GreaterThan(inAny, ZerosLike(inAny)), ReduceSum(members, 0)}
}

// withoutBad leaves out the matrices that have no logarithm.
func (p partition) withoutBad(x *Node) partition {
	good := IsFinite(ReduceSum(manifold.Logm(StopGradient(x)), 1, 2))
	return partitionOf(Where(good, p.members, ZerosLike(p.members)))
}

func (p partition) isOccupied() *Node { return GreaterThan(p.counts, ZerosLike(p.counts)) }

// average takes (batch, …) to each domain's mean, (domains, …), which is 0 where it has no matrix.
func (p partition) average(x *Node) *Node {
	shares := Div(p.members, InsertAxes(MaxScalar(p.counts, 1), 0))
	flat := Reshape(Where(p.belongs, x, ZerosLike(x)), x.Shape().Dim(0), -1)
	return Reshape(ops.Contract("bd,bi->di", shares, flat), append([]int{-1}, x.Shape().Dimensions[1:]...)...)
}

// spread takes (domains, …) to the value of each matrix's own, (batch, …).
func (p partition) spread(x *Node) *Node {
	flat := ops.Contract("bd,di->bi", p.members, Reshape(x, x.Shape().Dim(0), -1))
	return Reshape(flat, append([]int{-1}, x.Shape().Dimensions[1:]...)...)
}

// logs returns log(G^-½ X G^-½), where G is the mean of X's domain. It is 0 for a matrix of no domain.
func (p partition) logs(x, means *Node) *Node {
	x, frames := Where(p.belongs, x, ops.Eye(x)), manifold.InvSqrtm(means)
	var whitened *Node
	if means.Shape().Dim(0) == 1 {
		whitened = solver.Congruence(x, ops.At(frames, 0, 0))
	} else {
		whitened = ops.Product(p.spread(frames), x, p.spread(frames))
	}
	return manifold.Logm(Where(p.belongs, whitened, ops.Eye(x)))
}

// means takes some steps from each domain's arithmetic mean toward its Fréchet mean. They carry no gradient.
func (p partition) means(x *Node, steps int) *Node {
	x = StopGradient(x)
	means := p.average(x)
	means = Where(p.isOccupied(), means, ops.Eye(means))
	for range steps {
		means = moveBy(means, p.average(p.logs(x, means)))
	}
	return means
}

// variances returns each domain's mean ‖log C‖².
func (p partition) variances(logs *Node) *Node { return p.average(ReduceSum(Square(logs), 1, 2)) }

// orNaN marks the outputs of the matrices that belong to no domain.
func (p partition) orNaN(y *Node) *Node {
	return Where(p.belongs, y, Scalar(y.Graph(), y.DType(), math.NaN()))
}

// moveBy is G^½ exp(V) G^½.
func moveBy(means, direction *Node) *Node {
	root := manifold.Sqrtm(means)
	return ops.Product(root, manifold.Expm(direction), root)
}

// moveToward takes each mean its own share of the way to a goal, along the geodesic. One that would not stay finite stays put.
func moveToward(means, goals, shares *Node) *Node {
	frames := manifold.InvSqrtm(means)
	moved := moveBy(means, Mul(manifold.Logm(ops.Product(frames, goals, frames)), InsertAxes(shares, -1, -1)))
	moves := LogicalAnd(GreaterThan(shares, ZerosLike(shares)), IsFinite(ReduceSum(manifold.Logm(moved), 1, 2)))
	return StopGradient(Where(moves, moved, means))
}

// blend is the same for numbers.
func blend(values, goals, shares *Node) *Node {
	moved := Add(values, Mul(Sub(goals, values), shares))
	return Where(IsFinite(moved), moved, values)
}

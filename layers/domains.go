package layers

// The Fréchet means of the parts of a batch. A plain batch is one domain.

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A partition says which matrices of a batch belong to each domain. Those that belong to none have no say in anything.
type partition struct {
	members *Node // (batch, domains), of 0 and 1
	belongs *Node // (batch), of booleans
	counts  *Node // (domains)
	isFlat  *Node // (batch), after screening
}

func partitionOf(members *Node) partition {
	inAny := ReduceSum(members, 1)
	return partition{members: members, belongs: GreaterThan(inAny, ZerosLike(inAny)), counts: ReduceSum(members, 0)}
}

// screening leaves out the flat and the bad matrices, and puts the identity in their place. It lifts those that are singular, whose mean
// may be singular too.
func (p partition) screening(x *Node) (partition, *Node) {
	lifted := solver.Lifted(x)
	screened := partitionOf(Where(solver.IsDefinite(lifted), p.members, ZerosLike(p.members)))
	screened.isFlat = ops.IsFlat(x)
	return screened, Where(screened.belongs, lifted, ops.Eye(x))
}

// restoring gives a flat matrix a flat output, and NaN to any other that belongs to no domain.
func (p partition) restoring(y *Node) *Node {
	return Where(p.isFlat, ZerosLike(y), ops.OrNaN(p.belongs, y))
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

// centred returns G^-½ X G^-½, where G is the mean of X's domain.
func (p partition) centred(x, means *Node) *Node { return p.congruence(x, manifold.InvSqrtm(means)) }

// congruence returns Fᵀ X F, with the frame of X's domain. It is the identity for a matrix of no domain.
func (p partition) congruence(x, frames *Node) *Node {
	if frames.Shape().Dim(0) > 1 {
		frames = p.spread(frames)
	}
	return Where(p.belongs, solver.CongruenceInTurn(x, frames), ops.Eye(x))
}

// means takes some steps from each domain's arithmetic mean toward its Fréchet mean. They carry no gradient.
func (p partition) means(x *Node, steps int) *Node {
	x = StopGradient(x)
	means := p.average(x)
	means = Where(p.isOccupied(), means, ops.Eye(means))
	for range steps {
		means = moveBy(means, p.average(manifold.Logm(p.centred(x, means))))
	}
	return means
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

package head

import (
	"slices"

	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

const (
	lbfgsScope  = "/lbfgs"
	lbfgsMemory = 30
	// Armijo's constant: the share of the promised decrease that a move must deliver.
	sufficientDecrease = 1e-4
)

// lbfgs is L-BFGS as a GoMLX optimiser. The trainer evaluates the loss once a step, so each step either accepts
// the last move and makes a new one, or halves it. All state at zero is a fresh start.
//
// The variable "accepted/point" is the last accepted weights, flat and in the order of their paths, and "status/now" tells the
// caller when to stop.
type lbfgs struct{}

// Entries of the status.
const (
	statusLoss     = iota // at the accepted point
	statusStarted         // 1 after the first step
	statusAccepted        // 1 if this step's point was
	statusGradient        // ‖g‖² at the accepted point
	statusPromise         // the decrease that the gradient promises for the next move
	statusLength
)

// Clear implements optimizer.Interface.
func (lbfgs) Clear(scope *model.Scope) error { return scope.Store().DeleteVariablesInScope(lbfgsScope) }

// UpdateGraph implements optimizer.Interface.
func (lbfgs) UpdateGraph(scope *model.Scope, g *Graph, loss *Node) {
	variables := trainable(scope)
	point := flatten(nodesOf(variables, g))
	gradient := flatten(Gradient(loss, nodesOf(variables, g)...))
	last, zero := newMemory(scope.Store(), point), ZerosLike(loss)
	lastLoss := ops.At(last.status.NodeValue(g), 0, statusLoss)
	started := GreaterThan(ops.At(last.status.NodeValue(g), 0, statusStarted), zero)

	// Accept the last move if it lowered the loss enough, allowing for rounding.
	move := Sub(point, last.point.NodeValue(g))
	change := Sub(gradient, last.gradient.NodeValue(g))
	required := Add(lastLoss, MulScalar(dot(last.gradient.NodeValue(g), move), sufficientDecrease))
	rounding := MulScalar(Abs(lastLoss), 4*ops.Epsilon(loss.DType()))
	accept := LogicalOr(LogicalNot(started), LessOrEqual(loss, Add(required, rounding)))
	point = updateIf(accept, last.point, point)
	gradient = updateIf(accept, last.gradient, gradient)

	// Learn from it, unless it shows no curvature.
	learn := LogicalAnd(LogicalAnd(started, accept), GreaterThan(dot(move, change), zero))
	pushed := history{last.moves.NodeValue(g), last.changes.NodeValue(g), last.inverse.NodeValue(g)}.push(move, change)
	known := history{
		moves:   updateIf(learn, last.moves, pushed.moves),
		changes: updateIf(learn, last.changes, pushed.changes),
		inverse: updateIf(learn, last.inverse, pushed.inverse),
	}

	next := Where(accept, Neg(known.times(gradient)), MulScalar(move, 0.5))
	last.status.SetNodeValue(Stack([]*Node{
		statusLoss:     Where(accept, loss, lastLoss),
		statusStarted:  OnesLike(loss),
		statusAccepted: ConvertDType(accept, loss.DType()),
		statusGradient: dot(gradient, gradient),
		statusPromise:  Neg(dot(gradient, next)),
	}, 0))
	unflatten(variables, Add(point, next))
}

// memory is the optimiser's variables.
type memory struct{ point, gradient, status, moves, changes, inverse *model.Variable }

func newMemory(store *model.Store, point *Node) memory {
	variable := func(name string, dims ...int) *model.Variable {
		return store.VariableWithValue(lbfgsScope+"/"+name, tensors.FromShape(shapes.Make(point.DType(), dims...))).SetTrainable(false)
	}
	size := point.Shape().Size()
	return memory{
		point: variable("accepted/point", size), gradient: variable("gradient", size), status: variable("status/now", statusLength),
		moves: variable("moves", lbfgsMemory, size), changes: variable("changes", lbfgsMemory, size),
		inverse: variable("inverse", lbfgsMemory, lbfgsMemory),
	}
}

// updateIf keeps a variable's value unless the condition holds, and returns what it then is.
func updateIf(condition *Node, v *model.Variable, value *Node) *Node {
	v.SetNodeValue(Where(condition, value, v.NodeValue(value)))
	return v.NodeValue(value)
}

// A history is the last moves s and changes of gradient y, a row each with the newest last, and the inverse of the
// triangular R with R_ij = s_i·y_j for i ≤ j. Rows that are not yet filled are zero.
type history struct{ moves, changes, inverse *Node }

// push forgets the oldest pair. A triangular matrix's inverse then just loses a row and a column.
func (h history) push(move, change *Node) history {
	older := func(rows *Node) *Node { return SliceAxis(rows, 0, AxisRange(1, lbfgsMemory)) }
	appended := func(rows, row *Node) *Node { return Concatenate([]*Node{rows, InsertAxes(row, 0)}, 0) }
	kept := SliceAxis(older(h.inverse), 1, AxisRange(1, lbfgsMemory))
	pivot := Reciprocal(dot(move, change))
	newColumn := Mul(appended(Neg(rowsTimes(kept, rowsTimes(older(h.moves), change))), OnesLike(pivot)), pivot)
	inverse := Concatenate([]*Node{appended(kept, ZerosLike(ops.At(kept, 0, 0))), InsertAxes(newColumn, -1)}, 1)
	return history{appended(older(h.moves), move), appended(older(h.changes), change), inverse}
}

// times is the estimate of the inverse Hessian times g, in the compact form of Byrd, Nocedal and Schnabel.
// It is the usual two loops with each loop as one product.
func (h history) times(g *Node) *Node {
	curvatures := ReduceSum(Mul(h.moves, h.changes), 1)
	curvature, change := ops.At(curvatures, 0, lbfgsMemory-1), ops.At(h.changes, 0, lbfgsMemory-1)
	scale := Where(GreaterThan(curvature, ZerosLike(curvature)), Div(curvature, dot(change, change)), OnesLike(curvature))
	alpha := rowsTimes(h.inverse, rowsTimes(h.moves, g))
	r := Mul(Sub(g, combination(h.changes, alpha)), scale)
	return Add(r, combination(h.moves, combination(h.inverse, Sub(Mul(curvatures, alpha), rowsTimes(h.changes, r)))))
}

func dot(a, b *Node) *Node { return Einsum("i,i->", a, b) }

func rowsTimes(rows, v *Node) *Node { return Einsum("ij,j->i", rows, v) }

func combination(rows, weights *Node) *Node { return Einsum("i,ij->j", weights, rows) }

func flatten(nodes []*Node) *Node {
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		nodes[i] = Reshape(node, -1)
	}
	return Concatenate(nodes, 0)
}

// unflatten sets the variables from a vector that flatten made.
func unflatten(variables []*model.Variable, flat *Node) {
	from := 0
	for _, v := range variables {
		to := from + v.Shape().Size()
		v.SetNodeValue(ReshapeWithShape(Slice(flat, AxisRange(from, to)), v.Shape()))
		from = to
	}
}

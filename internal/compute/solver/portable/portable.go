// Package portable is the solver made of graph operations alone. It runs on every backend.
//
// It may import internal/compute and internal/base.
package portable

import (
	"fmt"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
)

// Solver implements solver.Solver. Its basis is (batch, n, n), with an eigenvector in each row.
type Solver struct {
	// Eigen decomposes symmetric matrices. Nil selects Jacobi's method in graph operations.
	Eigen func(x *Node) (values, basis *Node)
}

func (Solver) String() string { return "portable" }

// Eigenvalues implements solver.Solver.
func (s Solver) Eigenvalues(x *Node) *Node {
	values, _ := s.Decompose(x, nil)
	return values
}

// Decompose implements solver.Solver.
func (s Solver) Decompose(x, frame *Node) (values, basis *Node) {
	if frame != nil {
		x = ops.Congruence(x, ops.T(frame))
	}
	if s.Eigen != nil {
		return s.Eigen(ops.Sym(x))
	}
	return jacobi(ops.Sym(x))
}

// Recompose implements solver.Solver.
func (Solver) Recompose(values, basis *Node) *Node {
	return ops.Sym(ops.Product(ops.T(basis), Mul(InsertAxes(values, -1), basis)))
}

// Vectors implements solver.Solver.
func (Solver) Vectors(_, basis *Node) *Node { return basis }

func inEigenbasis(basis, gradient, slopes *Node) *Node {
	return Mul(slopes, ops.Product(basis, ops.Sym(gradient), ops.T(basis)))
}

// PullBack implements solver.Solver.
func (Solver) PullBack(_, basis, gradient, slopes, frame *Node) *Node {
	result := ops.Product(ops.T(basis), inEigenbasis(basis, gradient, slopes), basis)
	if frame != nil {
		result = ops.Congruence(result, frame)
	}
	return silenced(result, gradient)
}

// silenced zeroes the matrices whose output gets no gradient, so that one that has no spectrum gives no NaN to anything before it.
func silenced(m, gradient *Node) *Node { return Where(ops.IsFlat(gradient), ZerosLike(m), m) }

// PullBackFrame implements solver.Solver.
func (Solver) PullBackFrame(values, basis, gradient, slopes *Node) *Node {
	right := ops.Product(Mul(inEigenbasis(basis, gradient, slopes), InsertAxes(values, 1)), basis)
	return ops.Contract("bki,bkj->ij", silenced(basis, gradient), silenced(right, gradient))
}

// loop runs body on state while proceed holds. GoMLX caches reducers and Scalar constants for the whole
// graph and cannot share them with a closure, so inside a loop sums are products and constants ConstAs.
func loop(proceed func(state []*Node) *Node, body func(state []*Node) []*Node, state ...*Node) []*Node {
	g := state[0].Graph()
	closure := func(build func(state []*Node) []*Node) *Function {
		return NewClosure(g, func(g *Graph) []*Node {
			parameters := make([]*Node, len(state))
			for i, node := range state {
				parameters[i] = Parameter(g, fmt.Sprintf("state%d", len(g.Nodes())), node.Shape())
			}
			return build(parameters)
		})
	}
	return While(closure(func(state []*Node) []*Node { return []*Node{proceed(state)} }), closure(body), state...)
}

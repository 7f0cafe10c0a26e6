// Package fused names the functions of eigenvalues that a solver may apply inside its own kernels, which spares the graph
// several passes over the batch.
//
// It may import internal/compute and internal/base.
package fused

import "github.com/gomlx/gomlx/core/graph"

// A Kind is a family of functions. The zero Kind is none.
type Kind int

// The logarithm and the powers floor their eigenvalues as package manifold says.
const (
	Logarithm   Kind = iota + 1 // log max(λ, Factor)
	Power                       // Factor · λ^Exponent
	Exponential                 // exp(Exponent · λ)
)

// A Function is one of a kind.
type Function struct {
	Kind             Kind
	Exponent, Factor float64
}

// Kernels are the methods of a solver.Solver for one function f, which need neither its values nor its slopes.
type Kernels interface {
	// Apply is Decompose and Recompose.
	Apply(x, frame *graph.Node) (values, basis, y *graph.Node)
	Recompose(values, basis *graph.Node) *graph.Node
	PullBack(values, basis, gradient, frame *graph.Node) *graph.Node
	PullBackFrame(values, basis, gradient *graph.Node) *graph.Node
}

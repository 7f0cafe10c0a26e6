// Package solver builds matrix functions and their gradients on whichever solver suits a backend.
package solver

import (
	"sync"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// A Solver does the cubic work on matrices (batch, n, n), symmetrising each input first.
// A matrix that is not finite gives NaN for itself alone. Below, C = S X Sᵀ = U Λ Uᵀ, where the frame S is
// one (n, n) matrix or nil.
type Solver interface {
	String() string
	// Eigenvalues returns (batch, n), in no order.
	Eigenvalues(x *Node) *Node
	// Decompose returns Λ, and U in a form that only this solver reads.
	Decompose(x, frame *Node) (values, basis *Node)
	// Recompose returns U diag(values) Uᵀ.
	Recompose(values, basis *Node) *Node
	// PullBack returns Sᵀ D S, where D = U (slopes ∘ (Uᵀ sym(gradient) U)) Uᵀ is the gradient at C.
	PullBack(values, basis, gradient, slopes, frame *Node) *Node
	// PullBackFrame returns the sum of D C over the batch.
	PullBackFrame(values, basis, gradient, slopes *Node) *Node
	// Cholesky returns the lower factor, or NaN for a matrix that is not positive definite.
	Cholesky(x *Node) *Node
	// CholeskyGradient takes the gradient at the factor to the gradient at the matrix.
	CholeskyGradient(factor, gradient *Node) *Node
}

type logFuser interface {
	DecomposeLog(x, frame *Node) (values, basis, log *Node)
}

// A Spectral function acts on eigenvalues (batch, n).
type Spectral struct {
	Values func(values *Node) *Node
	// Slopes returns the divided differences (f(λi) − f(λj))/(λi − λj), and f′ where the two coincide.
	Slopes func(values *Node) *Node
	// IsLog lets a solver use a logarithm of its own.
	IsLog bool
}

// A Frame is one invertible matrix S. Its inverse, which callers have for nothing, makes its gradient cheaper;
// without one the frame is held constant.
type Frame struct{ Matrix, Inverse *Node }

// Apply returns f(S X Sᵀ) for x of shape (…, n, n), with the gradient of Daleckii and Krein.
// The zero Frame stands for the identity.
func Apply(f Spectral, x *Node, frame Frame) *Node {
	s, stacked := forMatrices(x), ops.Stacked(x)
	var values, basis, y *Node
	slopes := sync.OnceValue(func() *Node { return f.Slopes(values) })
	if fuser, ok := s.(logFuser); ok && f.IsLog {
		values, basis, y = fuser.DecomposeLog(stacked, frame.Matrix)
		slopes = func() *Node { return nil }
	} else {
		values, basis = s.Decompose(stacked, frame.Matrix)
		y = s.Recompose(f.Values(values), basis)
	}
	inputs := []ops.Dependence{{Input: stacked, Gradient: func(g *Node) *Node {
		return s.PullBack(values, basis, g, slopes(), frame.Matrix)
	}}}
	if frame.Inverse != nil {
		inputs = append(inputs, ops.Dependence{Input: frame.Matrix, Gradient: func(g *Node) *Node {
			// 2 Σ D S X, written with S X = C S⁻ᵀ.
			return MulScalar(Einsum("ik,jk->ij", s.PullBackFrame(values, basis, g, slopes()), frame.Inverse), 2)
		}})
	}
	return Reshape(ops.WithGradient(y, inputs...), x.Shape().Dimensions...)
}

// A Spectrum is a decomposition that several functions share.
type Spectrum struct {
	solver           Solver
	x, values, basis *Node
}

// Decompose returns the spectrum of x, of shape (…, n, n).
func Decompose(x *Node) Spectrum {
	s := Spectrum{solver: forMatrices(x), x: x}
	s.values, s.basis = s.solver.Decompose(ops.Stacked(x), nil)
	return s
}

// Apply returns f(X), with its gradient.
func (s Spectrum) Apply(f Spectral) *Node {
	y := Reshape(s.solver.Recompose(f.Values(s.values), s.basis), s.x.Shape().Dimensions...)
	return ops.WithGradient(y, ops.Dependence{Input: s.x, Gradient: func(g *Node) *Node { return s.Weigh(g, f.Slopes) }})
}

// Weigh returns U (weights(λ) ∘ (Uᵀ sym(M) U)) Uᵀ, with no gradient.
func (s Spectrum) Weigh(m *Node, weights func(values *Node) *Node) *Node {
	weighed := s.solver.PullBack(s.values, s.basis, ops.Stacked(m), weights(s.values), nil)
	return StopGradient(Reshape(weighed, m.Shape().Dimensions...))
}

// Eigenvalues returns (…, n), in no order and with no gradient.
func Eigenvalues(x *Node) *Node {
	return Reshape(forMatrices(x).Eigenvalues(ops.Stacked(x)), ops.Dims(x, 1)...)
}

// Cholesky returns the lower factors of x, with their gradient.
func Cholesky(x *Node) *Node {
	s, stacked := forMatrices(x), ops.Stacked(x)
	factor := s.Cholesky(stacked)
	gradient := func(g *Node) *Node { return s.CholeskyGradient(factor, g) }
	return Reshape(ops.WithGradient(factor, ops.Dependence{Input: stacked, Gradient: gradient}), x.Shape().Dimensions...)
}

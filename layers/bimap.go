package layers

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/model/initializer"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// BiMap takes matrices (…, n, n) to (…, m, m) as Wᵀ X W, where W has m ≤ n learned orthonormal columns.
//
// Its variable "rotation" is any n×n matrix A, and W is the first m columns of the Cayley rotation
// (I + Ω)²(I + ΩᵀΩ)⁻¹ with Ω = A − Aᵀ. Every A gives an orthonormal W, so no optimiser or weight decay can spoil it.
func BiMap(scope *model.Scope, x *Node, m int) *Node {
	n := ops.CheckSquare("BiMap", x)
	if m < 1 || m > n {
		exceptions.Panicf("BiMap: cannot map %d×%[1]d matrices to %d×%[2]d; the size must be from 1 to %[1]d", n, m)
	}
	bound := 1 / math.Sqrt(float64(n))
	a := variable(scope, "rotation", chosenOr(initializer.RandomUniformFn(scope, -bound, bound), scope), x, n, n).NodeValue(x)
	turn := Add(ops.Eye(a), Sub(a, ops.T(a)))
	inverse := manifold.Powm(ops.Times(ops.T(turn), turn), -1)
	return solver.Congruence(x, ops.Times(turn, ops.Times(turn, ops.Span(inverse, 1, 0, m))))
}

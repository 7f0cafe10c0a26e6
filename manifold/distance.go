package manifold

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
)

// Distance is the affine-invariant distance ‖log(B^-½ A B^-½)‖: Geometry.Distance for AIM.
func Distance(a, b *Node) *Node { return NewGeometry(AIM).Distance(a, b) }

// StepToward moves the one matrix G a fraction τ of the way toward matrices (…, n, n), along affine-invariant
// geodesics: G^½ exp(τ · mean log(G^-½ X G^-½)) G^½. Toward one matrix this is the geodesic itself, and
// toward many it is a step of the Fréchet mean's iteration.
func StepToward(g, x *Node, tau float64) *Node {
	if ops.CheckSquare("StepToward", g) != ops.CheckSquare("StepToward", x) || g.Rank() != 2 {
		exceptions.Panicf("StepToward: the shapes must be (n, n) and (…, n, n), got %v and %v", g.Shape().Dimensions, x.Shape().Dimensions)
	}
	frame := rootFrame(g)
	direction := ReduceMean(solver.Apply(logarithm, ops.Stacked(x), frame), 0)
	return ops.Congruence(Expm(MulScalar(direction, tau)), frame.Inverse)
}

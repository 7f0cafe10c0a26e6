package riemann

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Follow recentres X from a running mean G to a centre H, given as H^½. It also returns the point that share of the way from G to X,
// along the geodesic, which repeated tends to the Fréchet mean.
func Follow(env job.Env, x, mean, centreRoot []float64, share float64) (recentred, next []float64, err error) {
	step := Formula(func(in []*graph.Node) *graph.Node {
		x, mean, centreRoot, share := in[0], in[1], in[2], in[3]
		whiten := manifold.InvSqrtm(mean)
		relative := ops.Congruence(x, whiten)
		moved := ops.Congruence(manifold.Expm(graph.Mul(share, manifold.Logm(relative))), ops.Product(whiten, mean))
		return graph.Stack([]*graph.Node{ops.Sym(ops.Congruence(relative, centreRoot)), ops.Sym(moved)}, 0)
	})
	both, err := step.Once(env, "follow", Square(x), Square(mean), Square(centreRoot), device.Of([]float64{share}))
	if err != nil {
		return nil, nil, err
	}
	return both.Row(0), both.Row(1), nil
}

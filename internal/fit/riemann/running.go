package riemann

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Follow recentres X from a running mean G to a centre H, given as H^½. It also returns the point that share of the way from G to X,
// along the geodesic, which repeated tends to the Fréchet mean.
func Follow(env device.Env, x, mean, centreRoot []float64, share float64) (recentred, next []float64, err error) {
	step := Formula(func(in []*graph.Node) *graph.Node {
		relative, moved := follow(in[0], in[1], in[3])
		return graph.Stack([]*graph.Node{ops.Sym(ops.Congruence(relative, in[2])), moved}, 0)
	})
	both, err := step.Once(env, "follow", Square(x), Square(mean), Square(centreRoot), device.Of([]float64{share}))
	if err != nil {
		return nil, nil, err
	}
	return both.Row(0), both.Row(1), nil
}

// Toward returns the point that is a share of the way from G to X along the geodesic. G and the result are given by
// their logarithms.
func Toward(env device.Env, logMean, x []float64, share float64) ([]float64, error) {
	step := Formula(func(in []*graph.Node) *graph.Node {
		_, moved := follow(in[1], manifold.Expm(in[0]), in[2])
		return manifold.Logm(moved)
	})
	logNext, err := step.Once(env, "toward", Square(logMean), Square(x), device.Of([]float64{share}))
	return logNext.Data, err
}

// follow returns X whitened by G, and the point a share of the way from G to X.
func follow(x, mean, share *graph.Node) (relative, moved *graph.Node) {
	whiten := manifold.InvSqrtm(mean)
	relative = ops.Congruence(x, whiten)
	return relative, ops.Sym(ops.Congruence(manifold.Expm(graph.Mul(share, manifold.Logm(relative))), ops.Product(whiten, mean)))
}

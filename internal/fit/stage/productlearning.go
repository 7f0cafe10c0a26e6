package stage

// Learning the references of a Product that serves all rows alike.
//
// A reference moves from P to P^½ exp(M) P^½, where all directions of M are alike whatever the scale of the channels.

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/fit/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// BuildMoved is Build with each reference moved. The moves are the joined vectors of all the M.
func (p *Product) BuildMoved(rows, moves *graph.Node) *graph.Node {
	spans := p.Spans()
	return p.eachMatrix(rows, func(block int, x *graph.Node) *graph.Node {
		logP := graph.ConstAs(x, riemann.Square(logOf(p.LogReference.Data, spans[block])).Rows())
		return p.Vech(p.Log(x, moved(logP, manifold.Unvech(ops.Span(moves, 0, spans[block][0], spans[block][1])))))
	})
}

// moved returns the logarithm of P^½ exp(M) P^½.
func moved(logP, move *graph.Node) *graph.Node {
	root := manifold.Expm(graph.MulScalar(logP, 0.5))
	return manifold.Logm(ops.Product(root, manifold.Expm(move), root))
}

// Moved returns the stage whose references have made those moves.
func (p *Product) Moved(env device.Env, moves []float64) (*Product, error) {
	var references []float64
	for _, span := range p.Spans() {
		logP, err := riemann.Formula(func(in []*graph.Node) *graph.Node { return moved(in[0], in[1]) }).Once(env, "moved",
			riemann.Square(logOf(p.LogReference.Data, span)), riemann.Square(logOf(moves, span)))
		if err != nil {
			return nil, err
		}
		references = append(references, linalg.Vech(logP.Data)...)
	}
	learned := p.withMeans(p.LogMeans.Rows())
	learned.LogReference = device.Of(references, 1, len(references))
	return learned, nil
}

package riemann

import (
	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// GramSize is the side of a Gram matrix that has room for so many vectors. Sets of about one length share it, and so their graphs.
func GramSize(room int) int {
	const granule = 64
	return (room + granule - 1) / granule * granule
}

// Gram returns the dot product of every pair of some tangent vectors, and zeros up to the GramSize. It takes them in slices of few
// widths, whose graphs serve vectors of any length.
func Gram(env job.Env, vectors [][]float64, room int) (sum device.Array, err error) {
	const manyRows = 512 // Below this, another graph takes longer to compile than it saves.
	size, widths := GramSize(room), lists.Either(room > manyRows, []int{64, piece, 4 * piece}, []int{piece})
	for from, length := 0, len(vectors[0]); from < length; {
		width := widths[min(len(widths)-1, lists.Count(widths, func(width int) bool { return 2*width < length-from }))]
		slice := lists.Map(vectors, func(v []float64) []float64 { return v[from:min(from+width, length)] })
		program, giveBack := env.Single().Borrow(Formula(gramOfPieces).build, "gram of a slice", size, width)
		outputs, err := program.Run(nil, device.PaddedTo(size, slice, width))
		if giveBack(); err != nil {
			return sum, err
		}
		if from == 0 {
			sum = outputs[0]
		} else {
			floats.Add(sum.Data, outputs[0].Data)
		}
		from += width
	}
	return sum, nil
}

// piece is the width at which a thousand vectors stay in the processor's cache.
const piece = 256

func gramOfPieces(in []*graph.Node) (sum *graph.Node) {
	for from, width := 0, in[0].Shape().Dim(1); from < width; from += piece {
		part := ops.Span(in[0], 1, from, min(from+piece, width))
		if product := solver.Inner(part, part); sum == nil {
			sum = product
		} else {
			sum = graph.Add(sum, product)
		}
	}
	return sum
}

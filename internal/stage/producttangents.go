package stage

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Finding a Product's tangent vectors in few calls of the device.

// sharers are rows that have the same frames. Without frames they are not whitened.
type sharers struct {
	rows   []int
	frames [][]float64
}

// logs returns the vectors of the matrices' logarithms.
func (p *Product) logs(env job.Env, rows [][]float64) ([][]float64, error) {
	return p.tangents(env, manifold.NewGeometry(manifold.LEM), rows, []sharers{{rows: lists.Range(0, len(rows))}})
}

// A batch is matrices of one size that go to the device together, with where each one's vector belongs.
type batch struct {
	matrices, destinations [][]float64
	frame                  []float64
}

// tangents returns each row's vector, before it is scaled.
func (p *Product) tangents(env job.Env, g manifold.Geometry, rows [][]float64, all []sharers) ([][]float64, error) {
	vectors, features := make([][]float64, len(rows)), p.features()
	for row := range vectors {
		vectors[row] = make([]float64, features)
	}
	_, isDirect := solver.Direct(env.Backend, env.DType, p.Sizes[0])
	batches := p.batches(rows, vectors, all, isDirect && len(rows) > 1)
	return vectors, env.InChunks(env, len(batches), 1, func(i, _ int) error {
		return riemann.TangentsAfter(env, g, batches[i].destinations, batches[i].matrices, batches[i].frame)
	})
}

// batches has one for each frame of a large matrix. Small ones are whitened here, in less time than a call takes, and then all of one
// size go together, unless calls are cheap.
func (p *Product) batches(rows, vectors [][]float64, all []sharers, areCallsCheap bool) (batches []*batch) {
	const largestOnHost = 12
	unframed, first := map[int]*batch{}, 0
	for block, span := range p.Spans() {
		n := p.Sizes[block]
		for _, s := range all {
			b, isFramedLater := unframed[n], s.frames != nil && (n > largestOnHost || areCallsCheap)
			switch {
			case isFramedLater:
				b = &batch{frame: s.frames[block]}
				batches = append(batches, b)
			case b == nil:
				b = &batch{}
				batches, unframed[n] = append(batches, b), b
			}
			for _, row := range s.rows {
				x := rows[row][first:][:n*n]
				if s.frames != nil && !isFramedLater {
					x = matrix.Congruence(x, s.frames[block])
				}
				b.matrices, b.destinations = append(b.matrices, x), append(b.destinations, vectors[row][span[0]:span[1]])
			}
		}
		first += n * n
	}
	return batches
}

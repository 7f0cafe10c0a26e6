package head

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// A head on a product of manifolds: one for each member, and their weighted sum.

// FitOnVectors fits a head to the training rows' tangent vectors, which it changes.
func (p *Problem) FitOnVectors(env job.Env, c Choice, vectors [][]float64) (r Result, err error) {
	p.Width = sharedWidth(len(vectors), len(vectors[0]))
	f, err := p.standardised(vectors, device.Array{})
	if err != nil {
		return r, err
	}
	if c.Gamma > 0 {
		r, err = f.fitPersonally(env, c)
	} else {
		var results []Result
		if results, err = f.minimise(env, c.L2); err == nil {
			r = results[0]
			r.Head = f.head(c, r.Weights)
		}
	}
	r.OnVectors = true
	delete(r.Weights, ReferencePath)
	return r, err
}

// sharedWidth pads few vectors to one of few lengths, which takes less time than a graph for each member takes to compile.
func sharedWidth(rows, length int) int {
	const fewRows = 2048
	for side := 16; side <= 128 && rows <= fewRows; side += 16 {
		if length <= ops.Triangle(side) {
			return ops.Triangle(side)
		}
	}
	return length
}

// Sum returns the head whose outputs are the weighted sum of some heads', plus offsets. It takes their vectors joined in order.
// All must be OnVectors, and have the same People.
func Sum(heads []Head, weights, offsets []float64) Head {
	sum := heads[0]
	sum.Weights = arrays{}
	for path := range heads[0].Weights {
		for i, h := range heads {
			part := h.Weights[path]
			part.Data = floats.ScaleTo(make([]float64, len(part.Data)), weights[i], part.Data)
			switch {
			case i == 0:
				sum.Weights[path] = part
			case path == WeightsPath || path == ownWeightsPath:
				sum.Weights[path] = device.Beside(sum.Weights[path], part)
			default:
				floats.Add(sum.Weights[path].Data, part.Data)
			}
		}
	}
	for _, path := range []string{BiasesPath, ownBiasesPath} {
		for biases := range slices.Chunk(sum.Weights[path].Data, len(offsets)) {
			floats.Add(biases, offsets)
		}
	}
	return sum
}

// Energies returns the sum of the squared weights that multiply each span of the vectors. A person's own stand for the shared ones.
func (h Head) Energies(spans [][2]int) []float64 {
	weights := h.Weights[lists.Either(h.People != nil, ownWeightsPath, WeightsPath)]
	return lists.Map(spans, func(span [2]int) (energy float64) {
		for row := range slices.Chunk(weights.Data, weights.Dims[len(weights.Dims)-1]) {
			energy += floats.Dot(row[span[0]:span[1]], row[span[0]:span[1]])
		}
		return energy
	})
}

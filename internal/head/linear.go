package head

// Running an RMLR that has blocks or people, or takes vectors. The device finds the tangent vectors, and each row then meets its own
// weights.

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func (h Head) isLinear() bool { return h.OnVectors || h.Blocks > 1 || len(h.People) > 0 }

// CheckSizes reports why the head cannot take n×n matrices, or vectors of n, to that many outputs. A graph checks its own variables.
func (h Head) CheckSizes(n, outputs int) error {
	blocks, people := max(1, h.Blocks), len(h.People)
	features := blocks * ops.Triangle(n/blocks)
	if h.OnVectors {
		features = n
	}
	has := func(path string, dims ...int) bool { return slices.Equal(h.Weights[path].Dims, dims) }
	sharedFit := (h.OnVectors || has(ReferencePath, n, n)) && has(WeightsPath, outputs, features) && has(BiasesPath, outputs)
	ownFit := has(ownWeightsPath, people, outputs, features) && has(ownBiasesPath, people, outputs)
	switch {
	case h.Weights[classLogitsPath].Data != nil && !has(classLogitsPath, outputs, outputs),
		h.isLinear() && (h.Kind != RMLR || n%blocks != 0 || !sharedFit),
		people > 0 && !ownFit:
		return errors.New("the weights do not fit their matrices, outputs or people")
	}
	return h.Check(lists.Either(h.OnVectors, 1, n/blocks))
}

// Knows holds for one of the People, and for any session of theirs.
func (h Head) Knows(id person.ID) bool { return person.NewIndex(h.People).Find(id) >= 0 }

// Serves says for each row whether the head has weights for it.
func (h Head) Serves(rows *dataset.Set) []bool {
	if len(h.People) == 0 || len(rows.Groups) == 0 {
		return slices.Repeat([]bool{len(h.People) == 0}, rows.Len())
	}
	people := person.NewIndex(h.People)
	return lists.Map(person.All(rows.Groups, rows.Sessions, rows.SharedSessions), func(id person.ID) bool { return people.Find(id) >= 0 })
}

type linear struct {
	Head
	people person.Index
}

func newLinear(h Head) *linear {
	if h.Metric == manifold.AIM && floats.Norm(h.Weights[ReferencePath].Data, 1) == 0 { // which spares decomposing the reference
		h.Metric = manifold.LEM
	}
	return &linear{h, person.NewIndex(h.People)}
}

// weightsOf returns the W, by rows, and the b of a person, or else the shared ones.
func (l *linear) weightsOf(id person.ID) (w, b []float64) {
	if place := l.people.Find(id); place >= 0 {
		return l.Weights[ownWeightsPath].Row(place), l.Weights[ownBiasesPath].Row(place)
	}
	return l.Weights[WeightsPath].Data, l.Weights[BiasesPath].Data
}

// Tangents returns the vectors that an RMLR's weights multiply.
func (h Head) Tangents(env job.Env, matrices [][]float64) ([][]float64, error) {
	if h.OnVectors {
		return lists.Map(matrices, slices.Clone), nil
	}
	return riemann.TangentsOfBlocks(env, h.Geometry, matrices, h.Weights[ReferencePath], h.Blocks)
}

func (l *linear) outputs(env job.Env, rows *dataset.Set) ([][]float64, error) {
	outputs, err := l.Tangents(env, rows.Matrices)
	if err != nil {
		return nil, err
	}
	ids := make([]person.ID, rows.Len())
	copy(ids, person.All(rows.Groups, rows.Sessions, rows.SharedSessions))
	for row, v := range outputs {
		w, b := l.weightsOf(ids[row])
		outputs[row] = affine(w, b, v)
	}
	return outputs, nil
}

// affine is W v + b. Zeros stand for the entries that v lacks.
func affine(w, b, v []float64) []float64 {
	y := slices.Clone(b)
	for k := range y {
		y[k] += floats.Dot(w[k*len(w)/len(b):][:len(v)], v)
	}
	return y
}

package head

// Running an RMLR that has blocks or people. The device finds the tangent vectors, and each row then meets its own weights.

import (
	"errors"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func (h Head) isLinear() bool { return h.Blocks > 1 || len(h.People) > 0 }

// CheckSizes reports why the head cannot take n×n matrices to that many outputs. A graph checks its own variables.
func (h Head) CheckSizes(n, outputs int) error {
	blocks, people := max(1, h.Blocks), len(h.People)
	features := blocks * ops.Triangle(n/blocks)
	has := func(path string, dims ...int) bool { return slices.Equal(h.Weights[path].Dims, dims) }
	sharedFit := has(ReferencePath, n, n) && has(WeightsPath, outputs, features) && has(BiasesPath, outputs)
	ownFit := has(ownWeightsPath, people, outputs, features) && has(ownBiasesPath, people, outputs)
	switch {
	case h.Weights[classLogitsPath].Data != nil && !has(classLogitsPath, outputs, outputs),
		h.isLinear() && (h.Kind != RMLR || n%blocks != 0 || !sharedFit),
		people > 0 && !ownFit:
		return errors.New("the weights do not fit their matrices, outputs or people")
	}
	return h.Check(n / blocks)
}

// A roll finds people's places by their names.
type roll map[string]int

func (h Head) roll() roll {
	places := make(roll, len(h.People))
	for place, name := range h.People {
		places[name] = place
	}
	return places
}

// find takes a person's name, or that of a session, "person/session". A session that was taught has a place of its own.
func (r roll) find(name string) (place int, known bool) {
	if place, known = r[name]; known || !strings.Contains(name, "/") {
		return place, known
	}
	return r.find(name[:strings.LastIndex(name, "/")])
}

// Knows holds for one of the People, and for any session of theirs.
func (h Head) Knows(name string) bool {
	_, known := h.roll().find(name)
	return known
}

// Serves says for each row whether the head has weights for it.
func (h Head) Serves(rows *dataset.Set) []bool {
	names, people := rows.Recordings(), h.roll()
	return lists.Map(lists.Range(0, rows.Len()), func(row int) bool {
		if len(people) == 0 || len(rows.Groups) == 0 {
			return len(people) == 0
		}
		_, known := people.find(names[row])
		return known
	})
}

type linear struct {
	Head
	people roll
}

func newLinear(h Head) *linear {
	if h.Metric == manifold.AIM && floats.Norm(h.Weights[ReferencePath].Data, 1) == 0 { // which spares decomposing the reference
		h.Metric = manifold.LEM
	}
	return &linear{h, h.roll()}
}

// weightsOf returns the W, by rows, and the b of a person, or else the shared ones.
func (l *linear) weightsOf(name string) (w, b []float64) {
	if place, known := l.people.find(name); known {
		return l.Weights[ownWeightsPath].Row(place), l.Weights[ownBiasesPath].Row(place)
	}
	return l.Weights[WeightsPath].Data, l.Weights[BiasesPath].Data
}

// Tangents returns the vectors that an RMLR's weights multiply.
func (h Head) Tangents(env job.Env, matrices [][]float64) ([][]float64, error) {
	return riemann.TangentsOfBlocks(env, h.Geometry, matrices, h.Weights[ReferencePath], h.Blocks)
}

func (l *linear) outputs(env job.Env, rows *dataset.Set) ([][]float64, error) {
	outputs, err := l.Tangents(env, rows.Matrices)
	if err != nil {
		return nil, err
	}
	names := make([]string, rows.Len())
	copy(names, rows.Recordings())
	for row, v := range outputs {
		w, b := l.weightsOf(names[row])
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

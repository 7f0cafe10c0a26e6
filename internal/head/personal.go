package head

// A head for each person. Group g's logits are (W + D_g) v + b + c_g, under the penalty λ/2 (‖W‖² + Σ (‖D_g‖² + ‖c_g‖²)/γ).
//
// The variable is [D_g, c_g]/√γ, on the rows √γ [v, 1], so that one penalty covers all. A step visits each row once for the
// shared weights and once for its own group's, however many groups there are.

import (
	"maps"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

const departuresPath = "/departures"

func (l loss) personal(scope *model.Scope, data []*Node, l2 *Node) *Node {
	vectors, targets, rowWeights, ownRows, owners := data[0], data[1], data[2], data[3], data[4]
	departures := scope.GetVariable(departuresPath[1:]).NodeValue(l2)
	ofTiles := Gather(departures, ConvertDType(owners, dtypes.Int32))
	own := Reshape(Einsum("tru,tku->trk", ownRows, ofTiles), targets.Shape().Dimensions...)
	outputs := Add(onFeatures(scope, vectors, targets.Shape().Dim(1)), own)
	return Add(l.penalised(scope, shown(scope, outputs), targets, rowWeights, l2), penalty(l2, departures))
}

// A tiling lays rows out in tiles of one height, each of which belongs to one group.
type tiling struct {
	height int
	owners []float64 // of each tile
	slots  []int     // of each row
}

// tilingOf gives each group one tile if they are of a size, and in no case takes more than one and a half times the rows.
func tilingOf(groups [][]int, rows int) tiling {
	t := tiling{height: largest(groups), slots: make([]int, rows)}
	if 2*t.height*len(groups) > 3*rows {
		t.height = 1 + rows/len(groups)/2
	}
	for owner, group := range groups {
		for tile := range slices.Chunk(group, t.height) {
			for i, row := range tile {
				t.slots[row] = len(t.owners)*t.height + i
			}
			t.owners = append(t.owners, float64(owner))
		}
	}
	return t
}

func largest(groups [][]int) int {
	return slices.Max(lists.Map(groups, func(rows []int) int { return len(rows) }))
}

func (t tiling) lay(rows [][]float64, width int) device.Array {
	laid := device.Zeros(len(t.owners)*t.height, width)
	for row, values := range rows {
		copy(laid.Row(t.slots[row]), values)
	}
	return laid
}

// ownRows returns each vector as √γ [v, 1] or, where no group has as many rows as those are long, in its group's span.
func (f *features) ownRows(vectors [][]float64, groups [][]int, gamma float64) (rows [][]float64, spans []*span, width int, err error) {
	rows = lists.Map(vectors, func(v []float64) []float64 {
		row := append(slices.Clip(v), 1)
		floats.Scale(math.Sqrt(gamma), row)
		return row
	})
	spans, width = make([]*span, len(groups)), len(rows[0])
	if largest(groups) >= width {
		return rows, spans, width, nil
	}
	for g, group := range groups {
		own := lists.Pick(rows, group)
		var gram mat.SymDense
		gram.SymOuterK(1, mat.NewDense(len(own), width, slices.Concat(own...)))
		trained, _ := slices.BinarySearch(group, f.Train.Len())
		if spans[g] = spanOf(&gram, own, trained, ops.Epsilon(dtypes.Float64)); spans[g] == nil {
			return nil, nil, 0, errNotFinite
		}
		for i, short := range spans[g].rows() {
			rows[group[i]] = short
		}
	}
	return rows, spans, largest(groups), nil
}

// minimisePersonally is minimise. Its function returns the last weights on the standardised features: the shared ones and
// each group's departure from them.
func (f *features) minimisePersonally(env job.Env, gamma float64, penalties []float64) ([]Result, func() (arrays, []arrays), error) {
	shortened, short, err := f.shortened(env)
	if err != nil {
		return nil, nil, err
	}
	names := f.Train.Groups
	if f.Held != nil {
		names = slices.Concat(names, f.Held.Groups)
	}
	groups, vectors := lists.Partition(names), shortened.Rows()[:len(names)]
	ownRows, spans, ownWidth, err := f.ownRows(vectors, groups, gamma)
	if err != nil {
		return nil, nil, err
	}
	t, trained, outputs, width := tilingOf(groups, len(names)), f.Train.Len(), len(f.Task.Outputs), shortened.Dims[1]
	fit := convexFit{name: "personal", objective: f.loss().personal, start: f.zeroLayer(width), held: t.slots[trained:]}
	fit.start[departuresPath] = device.Zeros(len(groups), outputs, ownWidth)
	fit.data = []device.Array{
		t.lay(vectors, width),
		t.lay(f.coding.targets(f.Train, trained).Rows(), outputs),
		device.Of(t.lay(f.coding.weights(f.Train, trained).Rows(), 1).Data, len(t.owners)*t.height),
		device.Of(t.lay(ownRows, ownWidth).Data, len(t.owners), t.height, ownWidth),
		device.Of(t.owners, len(t.owners), 1),
	}
	results, err := f.solve(env, fit, penalties)
	weights := func() (shared arrays, departures []arrays) {
		last := results[len(results)-1].Weights
		for g, variable := range last[departuresPath].Rows() {
			d := spans[g].expand(device.Of(variable, outputs, ownWidth))
			floats.Scale(math.Sqrt(gamma), d.Data)
			c := device.Of(lists.Column(d.Rows(), width), outputs)
			departures = append(departures, arrays{WeightsPath: f.expand(short, d), BiasesPath: c})
		}
		return arrays{WeightsPath: f.expand(short, last[WeightsPath]), BiasesPath: last[BiasesPath]}, departures
	}
	return results, weights, err
}

// fitPersonally returns a head for the training rows' groups.
func (f *features) fitPersonally(env job.Env, c Choice) (Result, error) {
	results, weights, err := f.minimisePersonally(env, c.Gamma, []float64{c.L2})
	if err != nil {
		return Result{}, err
	}
	shared, own := weights()
	for g, departure := range own {
		floats.Add(departure[WeightsPath].Data, shared[WeightsPath].Data)
		floats.Add(departure[BiasesPath].Data, shared[BiasesPath].Data)
		own[g] = f.layer(departure)
	}
	r := results[0]
	r.Head = f.head(c, shared).withPeople(lists.Distinct(f.Train.Groups), own)
	return r, nil
}

// withPeople returns a head that has these people's layers too, in place of any that they had.
func (h Head) withPeople(names []string, layers []arrays) Head {
	var w, b []float64
	for _, layer := range layers {
		w, b = append(w, layer[WeightsPath].Data...), append(b, layer[BiasesPath].Data...)
	}
	people := slices.Clone(names)
	for place, name := range h.People {
		if !slices.Contains(names, name) {
			people = append(people, name)
			w, b = append(w, h.Weights[ownWeightsPath].Row(place)...), append(b, h.Weights[ownBiasesPath].Row(place)...)
		}
	}
	dims := h.Weights[WeightsPath].Dims
	h.People, h.Weights = people, maps.Clone(h.Weights)
	h.Weights[ownWeightsPath], h.Weights[ownBiasesPath] = device.Of(w, len(people), dims[0], dims[1]), device.Of(b, len(people), dims[0])
	return h
}

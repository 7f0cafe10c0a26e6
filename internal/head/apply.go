package head

import (
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// Apply builds a head in a caller's graph, for one person or for nobody. Its weights become frozen variables below
// scope, and a batch norm keeps to its running statistics even while the caller trains.
func (h Head) Apply(scope *model.Scope, x *graph.Node, outputs int, id person.ID) *graph.Node {
	weights := maps.Clone(h.Weights)
	if h.isLinear() {
		w, b := newLinear(h).weightsOf(id)
		weights[WeightsPath], weights[BiasesPath] = device.Of(w, outputs, len(w)/outputs), device.Of(b, outputs)
	}
	g, store := x.Graph(), scope.Store()
	for _, path := range slices.Sorted(maps.Keys(weights)) {
		full := model.JoinPath(scope.Scope(), path[1:])
		if path == ownWeightsPath || path == ownBiasesPath || path == classLogitsPath || store.GetVariable(full) != nil {
			continue
		}
		value, err := weights[path].Tensor(g.Backend(), 0, x.DType())
		if err != nil {
			panic(err)
		}
		store.VariableWithValue(full, value).SetTrainable(false)
	}
	if h.OnVectors || h.Blocks > 1 {
		valueOf := func(path string) *graph.Node { return scope.GetVariable(path[1:]).NodeValue(x) }
		if !h.OnVectors {
			x = h.tangentsOfBlocks(x, valueOf(ReferencePath))
		}
		return graph.Add(solver.Inner(x, valueOf(WeightsPath)), graph.InsertAxes(valueOf(BiasesPath), 0))
	}
	defer store.SetTraining(g, store.IsTraining(g))
	store.SetTraining(g, false)
	return h.Build(scope, x, outputs)
}

// tangentsOfBlocks is riemann.TangentsOfBlocks.
func (h Head) tangentsOfBlocks(x, logP *graph.Node) *graph.Node {
	n := logP.Shape().Dim(0) / h.Blocks
	return ops.Join(lists.Map(lists.Range(0, h.Blocks), func(block int) *graph.Node {
		own := func(all *graph.Node) *graph.Node {
			return ops.Span(ops.Span(all, all.Rank()-2, block*n, (block+1)*n), all.Rank()-1, block*n, (block+1)*n)
		}
		return h.Vech(h.Log(own(x), own(logP)))
	}), 1)
}

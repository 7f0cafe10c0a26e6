package head

import (
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/base/person"
)

// Apply builds the head in a caller's graph, with the weights of one subject if it has them and otherwise the shared
// ones. The weights become frozen variables below scope, and a batch norm keeps to its running statistics even while
// the caller trains.
func (h Head) Apply(scope *model.Scope, x *graph.Node, outputs int, id person.ID) *graph.Node {
	weights := h.Weights
	if h.Kind == RMLR {
		weights = h.layerOf(id)
	}
	g, store := x.Graph(), scope.Store()
	for _, path := range slices.Sorted(maps.Keys(weights)) {
		full := model.JoinPath(scope.Scope(), path[1:])
		if store.GetVariable(full) != nil {
			continue
		}
		value, err := weights[path].Tensor(g.Backend(), 0, x.DType())
		if err != nil {
			panic(err)
		}
		store.VariableWithValue(full, value).SetTrainable(false)
	}
	if h.Kind == RMLR {
		return onVectors(scope, x, outputs)
	}
	defer store.SetTraining(g, store.IsTraining(g))
	store.SetTraining(g, false)
	return h.Build(scope, x, outputs)
}

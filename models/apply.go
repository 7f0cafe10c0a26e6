package models

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/notice"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// Apply is PredictMatrix inside the caller's own graph. It takes matrices (…, n, n), in float32 or float64, to the logits or
// targets (…, outputs), and passes gradients back to them. group may be empty.
//
// The weights become variables in scope, which should be the model's alone. They start frozen: SetTrainable fine-tunes them.
// A graph can neither warn nor mend, so a bad matrix gives NaN, and one of lower rank than any in training is not shrunk further.
// Like all graph-building code, Apply panics on a wrong shape or an unknown group, and for a model that needs confounds.
func (m *Model) Apply(scope *model.Scope, x *graph.Node, group string) *graph.Node {
	if n := ops.CheckSquare("Apply", x); n != m.spec.Conditioning.Size {
		exceptions.Panicf("Apply: the model takes %d×%[1]d matrices, got %v", m.spec.Conditioning.Size, x.Shape().Dimensions)
	}
	if embedder := m.pipelines.Embedder(); embedder != nil {
		notice.Once("in a graph, matrices get the plain classifier, which may be much weaker: the model's embedding, %s, needs trials",
			embedder.Name())
	}
	y, err := m.build(scope, ops.Stacked(x), group)
	if err != nil {
		panic(err)
	}
	return graph.Reshape(y, ops.Dims(x, 2, len(m.spec.Outputs()))...)
}

func (m *Model) build(scope *model.Scope, x *graph.Node, group string) (*graph.Node, error) {
	row, err := m.identified(setOfMatrix(device.Identity(m.spec.Conditioning.Size).Data), group)
	if err != nil {
		return nil, err
	}
	id := stage.People(row)[0]
	first := m.pipelines[slices.IndexFunc(m.pipelines, func(p pipeline.Pipeline) bool { return p.Serves(row)[0] })]
	for _, s := range first.Stages {
		if x, err = s.(stage.Graphical).Build(m.env(context.Background()), x, id); err != nil {
			return nil, err
		}
	}
	return first.Head.Apply(scope, x, len(m.spec.Outputs()), id), nil
}

package models

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/notice"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// Apply is PredictMatrix or PredictWindow inside the caller's own graph. It takes matrices (…, n, n) or trials (…, channels, time), in
// float32 or float64, to the logits or targets (…, outputs), and passes gradients back to them. What is square is taken for matrices.
// group may be empty.
//
// The weights become variables in scope, which should be the model's alone. They start frozen: SetTrainable fine-tunes them.
// A graph can neither warn nor mend, so a bad matrix gives NaN or, if it is flat, may give the biases. One of
// lower rank than any in training is not shrunk further.
// Like all graph-building code, Apply panics on a wrong shape or an unknown group, and for a model that needs confounds.
func (m *Model) Apply(scope *model.Scope, x *graph.Node, group string) *graph.Node {
	in, example := m.nodesOf(x)
	if embedder := m.pipelines.Embedder(); embedder != nil && !embedder.Serves(example)[0] {
		notice.Once("in a graph, this input gets the plain classifier, which may be much weaker: the model's embedding, %s, needs %s",
			embedder.Kind(), embedder.Needs())
	}
	y, err := m.build(scope, in, example, group)
	if err != nil {
		panic(err)
	}
	return graph.Reshape(y, ops.Dims(x, 2, len(m.spec.Outputs()))...)
}

// nodesOf tells matrices from trials. It also makes up one row of that shape, which the pipelines can be asked whether they serve.
func (m *Model) nodesOf(x *graph.Node) (_ stage.Nodes, example *dataset.Set) {
	ops.CheckFloat("Apply", x)
	if x.Rank() >= 2 {
		switch rows, columns, size := x.Shape().Dim(-2), x.Shape().Dim(-1), m.spec.Conditioning.Size; {
		case [2]int{rows, columns} == [2]int{size, size}:
			return stage.Nodes{Matrices: ops.Stacked(x)}, setOfMatrix(device.Identity(rows).Data)
		case rows != columns && rows == m.spec.sensors() && columns > 1:
			return stage.Nodes{Trials: ops.Stacked(x)}, noise(rows, columns)
		}
	}
	exceptions.Panicf("Apply: the model takes %d×%[1]d matrices, or trials of %d channels by time; got %v",
		m.spec.Conditioning.Size, m.spec.sensors(), x.Shape().Dimensions)
	return stage.Nodes{}, nil
}

func (m *Model) build(scope *model.Scope, in stage.Nodes, example *dataset.Set, group string) (*graph.Node, error) {
	row, err := m.identified(example, group)
	if err != nil {
		return nil, err
	}
	id := stage.People(row)[0]
	first := m.pipelines[slices.IndexFunc(m.pipelines, func(p pipeline.Pipeline) bool { return p.Serves(row)[0] })]
	for _, s := range first.Stages {
		if in, err = s.(stage.Graphical).Build(m.env(context.Background()), in, id); err != nil {
			return nil, err
		}
	}
	return first.Head.Apply(scope, in.Matrices, len(m.spec.Outputs()), id), nil
}

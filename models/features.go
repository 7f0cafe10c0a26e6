package models

import (
	"context"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// Features returns the tangent vector of each row, which is what an RMLR's weights multiply, and any warnings. They are those of the
// classifier that serves strangers, whatever the rows' groups, so that all calls give vectors of one space. A skipped row is nil.
func (m *Model) Features(ctx context.Context, set *dataset.Set, options PredictOptions) (_ [][]float64, _ []string, err error) {
	defer guard.Catch(&err)
	if err := set.Check(); err != nil {
		return nil, nil, err
	}
	at := slices.IndexFunc(m.pipelines, func(p pipeline.Pipeline) bool { return p.Head.People == nil && !p.Recentres() })
	p, env := m.pipelines[at], m.env(ctx)
	if p.Head.Kind != head.RMLR {
		return nil, nil, problem.Option(option.Model, p.Head.Kind, "only an rmlr model has one tangent space to give features in")
	}
	if all, err := m.pipelines[at : at+1].EmbedsAll(set); err != nil {
		return nil, nil, err
	} else if embedder := m.pipelines.Embedder(); !all {
		return nil, nil, problem.Data(set.Name(), "the model's embedding, %s, needs %s", embedder.Kind(), embedder.Needs())
	}
	vectors, faults, err := throughStages(env, p.Stages, set)
	if err != nil {
		return nil, nil, err
	}
	if faults != nil && (!options.SkipBad || len(faults) == set.Len()) {
		return nil, nil, faults.RefuseAmong(set.Len())
	}
	good := lists.Where(len(vectors), func(row int) bool { return vectors[row] != nil })
	tangents, err := p.Head.Tangents(env, lists.Pick(vectors, good))
	if err != nil {
		return nil, nil, err
	}
	for i, row := range good {
		vectors[row] = tangents[i]
	}
	return vectors, faults.Skipped(), nil
}

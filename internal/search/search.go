// Package search finds the classifiers that a plan leaves open, and fits them.
//
// A candidate is data: steps under a head. A contest scores any that take one matrix, by fitting each in every fold. A joined
// candidate has many members, whose held-out answers come from their Gram matrices; see join.go.
package search

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// A Result is the classifiers of a model, and all that was tried on the way.
type Result struct {
	// Finals are in the order that rows try them. The last serves any row.
	Finals []Final
	// Embeddings are the members, or the variants of a named embedding, each by itself. WithinGroups were scored on more rows of known
	// groups, and Shared on strangers.
	Embeddings, WithinGroups, Shared []Candidate
}

// Candidates lists all that were scored for the Finals.
func (r Result) Candidates() []Candidate {
	all := lists.Keep(r.Shared, Candidate.IsScored)
	for _, f := range slices.Backward(r.Finals) {
		all = append(all, f.Rivals...)
	}
	if r.Finals[0].IsPersonal() {
		all = append(all, lists.Keep(r.WithinGroups, Candidate.IsPersonal)...)
	}
	return all
}

// A search is what its steps have found so far.
type search struct {
	Result
	rows study.Training
	// onlyKnown holds when every row to be predicted will be of a known group.
	onlyKnown bool
	embedding stage.Embedding
	// finalists has the rivals for each of the Finals. Only networks have several.
	finalists [][]Candidate
}

// Run searches and fits. With onlyKnown, as in some folds of a validation, every row to be predicted will have a stored mean or a head.
// The classifiers for strangers then get no search, which changes no answer.
func Run(env job.Env, rows study.Training, onlyKnown bool) (Result, error) {
	if rows.Plan.Model == head.TSMNet {
		return fitTSMNet(env, rows)
	}
	s := &search{rows: rows, onlyKnown: onlyKnown, embedding: rows.Plan.Embeddings[0]}
	for _, step := range []func(job.Env) error{s.chooseMembers, s.chooseVariant, s.choosePersonal, s.chooseShared, s.fitFinalists} {
		if err := step(env); err != nil {
			return Result{}, err
		}
	}
	return s.Result, nil
}

// chooseVariant compares those of a named embedding under the first head, on the question that the first classifier will answer.
func (s *search) chooseVariant(env job.Env) error {
	p, ofKnown := s.rows.Plan, s.rows.Plan.OwnHeads != plan.Off
	if len(p.Embeddings) == 1 {
		return nil
	}
	rows := lists.Either(ofKnown, s.rows.OfPeople(), s.rows).Sampled(p.SearchedRows)
	var variants []Candidate
	for _, e := range p.Embeddings {
		heads, err := candidatesAfter(e, rows, false)
		if err != nil {
			return err
		}
		heads[0].Recentred = p.Recentring != plan.Off
		variants = append(variants, heads[0])
	}
	c := newContest(rows, ofKnown, slices.Max(lists.Map(p.Embeddings, p.SizeOf)))
	if c == nil {
		return nil
	}
	c.prepared = nil // No later round needs these matrices.
	scored, err := c.score(env, "comparing embeddings", variants, p.Penalties())
	if err != nil {
		return err
	}
	for family := range slices.Chunk(scored, len(p.Penalties())) {
		s.Embeddings = append(s.Embeddings, family[best(family)])
	}
	s.embedding = s.Embeddings[best(s.Embeddings)].Embedding
	return nil
}

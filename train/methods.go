package train

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/explain"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/search"
	"github.com/spdrmlr/spdrmlr/models"
)

// The facts for the methods paragraph.

func (c validating) methods(v *Validation) string {
	m := v.facts()
	if c.given != nil {
		m.Rows = c.given.once
	}
	m.Fits = lists.Map(v.Folds, func(f Fold) explain.Fit { return f.Summary.facts() })
	m.Protocol, m.Permutations, m.Seed, m.HasConfoundsOnly = v.Protocol, v.Permutations, c.request.Seed, v.ConfoundsOnly != nil
	if v.Baselines != nil {
		b := v.Baselines[0]
		m.Comparison = &explain.Comparison{
			Embedding: b.Embedding, IsForEachGroup: c.protocol.Split != WholeGroups && c.design.GroupRows() != nil,
			Score: b.Difference.Of, Units: b.Difference.Over, Pairs: b.Difference.Pairs,
		}
	}
	return m.String()
}

func methodsOfEvaluation(spec models.Spec, e *Evaluation) string {
	m := e.facts()
	if summary := summaryIn(spec); summary != nil {
		m.Fits = []explain.Fit{summary.facts()}
	} else {
		m.Imported = spec.Plain.String()
	}
	return m.String()
}

func (e *Evaluation) facts() explain.Methods {
	m := explain.Methods{Rows: e.view.Study, Intervals: e.Interval.Method}
	if e.TrialInterval != nil {
		m.TrialIntervals = e.TrialInterval.Method
	}
	return m
}

func (s *Summary) facts() explain.Fit {
	return explain.Fit{
		Winner: s.Winner.Settings, Name: lists.Either(s.FixedL2 == nil && len(s.Candidates) > 0, s.Winner.Family(), s.Winner.String()),
		Members: lists.Map(s.Winner.Members, func(m Member) string { return m.Kind }), MembersTried: len(s.Embeddings), FixedL2: s.FixedL2,
		ClassWeights: lists.Either(plan.ListsWeights(s.ClassWeight), s.ClassWeight, ""),
		Tried:        lists.Map(slices.Concat(s.Candidates, s.WithinGroups), func(c Candidate) search.Settings { return c.Settings }),
		Rows:         s.Matrices, Shrinkage: s.Shrinkage, IsBalanced: s.ClassWeight == plan.Balanced,
	}
}

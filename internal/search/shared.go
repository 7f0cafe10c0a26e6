package search

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// The step of the search that finds the classifiers for all who have no head of their own, on folds of whole groups.

func (s *search) chooseShared(env job.Env) error {
	p, isFallback := s.rows.Plan, s.finalists != nil
	candidates, err := s.sharedCandidates()
	if err != nil {
		return err
	}
	if isFallback && s.onlyKnown && s.finalists[0][0].servedRows(s.rows).Len() == s.rows.Len() {
		s.finalists = append(s.finalists, candidates[:1])
		return nil
	}
	if p.SearchesOnFolds() {
		if candidates, err = s.scoreShared(env, candidates, isFallback); err != nil {
			return err
		}
	}
	s.Shared, s.finalists = append(s.Shared, candidates...), append(s.finalists, finalists(p, candidates)...)
	return nil
}

// sharedCandidates lists every head after every list of steps. The first is for the plain covariance. Where trials become other
// matrices, that one serves only what those cannot, and its metric is not searched.
func (s *search) sharedCandidates() ([]Candidate, error) {
	p := s.rows.Plan
	all, err := candidatesAfter(stage.Embedding{Kind: stage.Plain}, s.rows, false)
	if err != nil {
		return nil, err
	}
	worthRecentring := all
	if s.isJoined() || s.embedding.Kind != stage.Plain {
		all, worthRecentring = all[:1:1], nil
	}
	if s.embedding.Kind != stage.Plain {
		if worthRecentring, err = candidatesAfter(s.embedding, s.rows, false); err != nil {
			return nil, err
		}
		all = append(all, worthRecentring...)
	}
	switch p.Recentring {
	case plan.Off:
		return all, nil
	case plan.On:
		worthRecentring = all
	}
	return append(all, changed(worthRecentring, func(c *Candidate) { c.Recentred = true })...), nil
}

func (s *search) scoreShared(env job.Env, candidates []Candidate, isFallback bool) (_ []Candidate, err error) {
	p := s.rows.Plan
	c := newContest(s.rows, false, p.SizeOf(s.embedding))
	if c == nil {
		env.Warnf("no fold can be scored, as no class is in two of them, so there is no search: the model is %s, l2 %g",
			finalists(p, candidates)[0][0].family(), p.FixedL2())
		return candidates, nil
	}
	if p.IsLarge(s.embedding) {
		candidates, err = c.raced(env, "searching", candidates)
	} else {
		candidates, err = c.score(env, "searching", candidates, p.Penalties())
	}
	if err != nil || isFallback {
		return candidates, err
	}
	return c.extended(env, candidates, finalists(p, candidates)[0][0])
}

// An audience is the rows that a shared candidate can serve: trials or any, of known groups or of any.
type audience struct{ trials, known bool }

func (c Candidate) audience() audience { return audience{c.IsEmbedded(), c.Recentred} }

func (a audience) includes(other audience) bool {
	return (!a.trials || other.trials) && (!a.known || other.known)
}

// finalists are the candidates for each of the model's shared pipelines, in the order that rows try them: the best of each
// audience, unless a better one serves all of it. The last is for any row. Networks are compared as they are fitted, so they all go on.
func finalists(p plan.Plan, candidates []Candidate) (kept [][]Candidate) {
	var ranked [][]Candidate
	for _, places := range lists.Partition(lists.Map(candidates, Candidate.audience)) {
		rivals := lists.Pick(candidates, places)
		if !p.IsNetwork() {
			rivals = []Candidate{rivals[best(rivals)]}
		}
		ranked = append(ranked, rivals)
	}
	slices.SortStableFunc(ranked, func(a, b []Candidate) int { return compare(p, a[0], b[0]) })
	for _, rivals := range ranked {
		if !slices.ContainsFunc(kept, func(better []Candidate) bool { return better[0].audience().includes(rivals[0].audience()) }) {
			kept = append(kept, rivals)
		}
	}
	return kept
}

// compare puts first what the plan insists on, and then the lower loss.
func compare(p plan.Plan, a, b Candidate) int {
	switch {
	case a.IsEmbedded() != b.IsEmbedded():
		return lists.Either(a.IsEmbedded(), -1, 1)
	case p.Recentring == plan.On && a.Recentred != b.Recentred:
		return lists.Either(a.Recentred, -1, 1)
	case a.beats(b) != b.beats(a):
		return lists.Either(a.beats(b), -1, 1)
	}
	return 0
}

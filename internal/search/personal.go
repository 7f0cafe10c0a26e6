package search

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// The step of the search that gives each person a head on one matrix.

// choosePersonal scores on folds within each group, since personal heads serve known people.
func (s *search) choosePersonal(env job.Env) error {
	p := s.rows.Plan
	if p.OwnHeads == plan.Off || s.isJoined() {
		return nil
	}
	rows := s.rows.OfPeople()
	heads, err := candidatesAfter(s.embedding, rows, true)
	if err != nil {
		return err
	}
	recentred := recentresPeople(rows)
	heads = changed(heads, func(c *Candidate) { c.Gamma, c.Recentred = head.UsualGamma, recentred })
	if c := newContest(rows, true, p.SizeOf(s.embedding)); c != nil && p.Searches() {
		if s.WithinGroups, err = c.personalRounds(env, heads); err != nil {
			return err
		}
		heads = s.WithinGroups
	}
	if winner := heads[best(heads)]; winner.IsPersonal() && (winner.IsScored() || p.OwnHeads == plan.On) {
		s.finalists = [][]Candidate{{winner}}
	}
	return nil
}

func recentresPeople(people study.Training) bool {
	return people.Plan.RecentresPeople && people.PureRecording() == ""
}

// personalRounds choose γ and the penalty under the first metric, and then the metric. Unless personal heads are insisted on,
// a shared one is tried in between, and ends the search if it is better.
func (c *contest) personalRounds(env job.Env, heads []Candidate) (scored []Candidate, err error) {
	leader, p := heads[0], c.rows.Plan
	round := func(title string, penalties []float64, candidates ...Candidate) {
		if err != nil || len(candidates) == 0 {
			return
		}
		var more []Candidate
		if more, err = c.score(env, title, candidates, penalties); err == nil {
			scored = append(scored, more...)
			leader = scored[best(scored)]
		}
	}
	// A person's own weights feel the penalty as λ/(1 + γ), so a far greater γ calls for a greater λ.
	tryGamma := func(gamma float64) {
		candidate, penalties := leader, p.PenaltiesAround(leader.L2)
		if candidate.Gamma = gamma; gamma >= 10*leader.Gamma {
			penalties = p.PenaltiesAround(penalties[0])
		}
		round(fmt.Sprintf("trying personal classifiers with γ = %g", gamma), penalties, candidate)
	}
	round("searching for personal classifiers", p.Penalties(), leader)
	for _, onward := range plan.Gammas {
		for i := 1; i < len(onward) && leader.Gamma == onward[i-1]; i++ {
			tryGamma(onward[i])
		}
	}
	if p.OwnHeads != plan.On {
		shared := leader
		shared.Gamma = 0
		round("trying a shared classifier on the same folds", p.Penalties(), shared)
	}
	if err != nil || !leader.IsPersonal() {
		return scored, err
	}
	others := changed(heads[1:], func(other *Candidate) { other.Gamma = leader.Gamma })
	others = lists.Keep(others, func(other Candidate) bool { return !other.isTwinOfLEM() })
	if round("trying personal classifiers with other metrics", p.PenaltiesAround(leader.L2), others...); err != nil {
		return nil, err
	}
	return c.extended(env, scored, leader)
}

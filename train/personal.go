package train

// The step of the search that gives each person a head.

import (
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

// people lists the rows of each group that has several labels. A head of its own would tell the others' one label by their name.
func (s study) people() [][]int {
	labels := s.task.Numbered(s.Set)
	return lists.Keep(lists.Partition(s.Groups), func(rows []int) bool { return !lists.Alike(labels, rows) })
}

func (t training) ofPeople(people [][]int) training {
	return t.only(slices.Sorted(slices.Values(slices.Concat(people...))))
}

// servedBy returns the rows that a candidate is fitted to.
func (t training) servedBy(c Candidate) training {
	if c.Personal {
		return t.ofPeople(t.people())
	}
	return t
}

// whyNotPersonal is nil if the rows can have personal heads.
func (o Options) whyNotPersonal(s study) error {
	// What each of a person's weights takes in the optimiser's memory, with several folds at once.
	const bytesPerWeight = 2000
	people := s.people()
	weights := int64(len(s.task.Outputs)) * int64(min(s.Len(), len(people)*s.Size*s.Size))
	switch {
	case o.Model != models.RMLR:
		return problem.Option(option.Personal, on, "it is for %s", option.Model.Is("rmlr"))
	case people == nil || len(people) == 1 && o.Personal != on:
		return problem.Option(option.Personal, on, "%s has no groups with several labels each; name the people with %s",
			s.Name(), option.AnyGroups)
	case o.inBatches(s) || weights*bytesPerWeight > o.MaxMemory:
		return problem.Option(option.Personal, on, "personal heads are fitted in memory; raise %s and leave out %s and %s, or "+
			"turn it off", option.MaxMemory, option.BatchSize, option.Epochs)
	}
	return nil
}

// personalises says whether personal heads are to be fitted or, with auto, searched for.
func (o Options) personalises(rows training) (bool, error) {
	if o.Personal == off || o.Personal == auto && !o.searches() {
		return false, nil
	}
	err := o.whyNotPersonal(rows.whole())
	if o.Personal == auto {
		return err == nil, nil
	}
	return err == nil, err
}

// choosePersonal scores on folds within each group, since personal heads serve known people.
func (s *search) choosePersonal(env job.Env, rows training, o Options) error {
	if wanted, err := o.personalises(rows); !wanted {
		return err
	}
	rows = rows.ofPeople(rows.people())
	o.FixedReference = true
	heads, err := o.headsAfter(s.embedding, rows)
	if err != nil {
		return err
	}
	recentred := o.Recenter != off && rows.pureRecording() == ""
	heads = changed(heads, func(c *Candidate) { c.Personal, c.Gamma, c.Recentred = true, head.UsualGamma, recentred })

	design := rows.task.Design(rows.Set, rows.confounds)
	c := newContest(rows.sizedFor(s.embedding), design, design.FoldsWithin(defaultFolds), o)
	if c != nil && o.searches() {
		if s.withinGroups, err = c.personalRounds(env, heads); err != nil {
			return err
		}
		heads = s.withinGroups
	}
	if winner := heads[best(heads)]; winner.Personal && (winner.isScored() || o.Personal == on) {
		s.finalists = [][]Candidate{{winner}}
	}
	return nil
}

// personalRounds choose γ and the penalty under the first metric, and then the metric. Unless personal heads are insisted on,
// a shared one is tried in between, and ends the search if it is better.
func (c *contest) personalRounds(env job.Env, heads []Candidate) (scored []Candidate, err error) {
	leader, o := heads[0], c.options
	round := func(title string, penalties []float64, candidates ...Candidate) {
		if err != nil || len(candidates) == 0 {
			return
		}
		var more []Candidate
		if more, err = c.round(env, title, candidates, penalties); err == nil {
			scored = append(scored, more...)
			leader = scored[best(scored)]
		}
	}
	// A person's own weights feel the penalty as λ/(1 + γ), so a far greater γ calls for a greater λ.
	tryGamma := func(gamma float64) {
		candidate, penalties := leader, o.penaltiesAround(leader.L2)
		if candidate.Gamma = gamma; gamma >= 10*leader.Gamma {
			penalties = o.penaltiesAround(penalties[0])
		}
		round(fmt.Sprintf("trying personal heads with γ = %g", gamma), penalties, candidate)
	}
	round("searching for personal heads", o.penalties(), leader)
	for _, onward := range [][]float64{{head.UsualGamma, 30, 300}, {head.UsualGamma, 1, 0.3, 0.1}} {
		for i := 1; i < len(onward) && leader.Gamma == onward[i-1]; i++ { // for as long as that helps
			tryGamma(onward[i])
		}
	}
	if o.Personal != on {
		shared := leader
		shared.Personal, shared.Gamma = false, 0
		round("trying a shared head on the same folds", o.penalties(), shared)
	}
	if err != nil || !leader.Personal {
		return scored, err
	}
	others := changed(heads[1:], func(other *Candidate) { other.Gamma = leader.Gamma })
	others = lists.Keep(others, func(other Candidate) bool { return !other.isTwinOfLEM() })
	if round("trying personal heads with other metrics", o.penaltiesAround(leader.L2), others...); err != nil {
		return nil, err
	}
	return c.extended(env, scored, leader)
}

// pureRecording names a group or session that has one label, which recentring would erase, if there is one.
func (s study) pureRecording() string {
	names, labels := stage.Recordings(s.Set), s.task.Numbered(s.Set)
	for _, rows := range lists.Partition(names) {
		if lists.Alike(labels, rows) {
			return names[rows[0]]
		}
	}
	return ""
}

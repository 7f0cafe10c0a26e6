package train

// The step of the search that gives each person a head.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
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
		return problem.Option("Options.Personal", on, "it is for Options.Model = rmlr")
	case people == nil || len(people) == 1 && o.Personal != on:
		return problem.Option("Options.Personal", on, "%s has no groups with several labels each; "+
			"name the people with Options.Groups, Options.GroupsKey or Options.GroupColumn", s.Name())
	case o.inBatches(s) || weights*bytesPerWeight > o.MaxMemory:
		return problem.Option("Options.Personal", on, "personal heads are fitted in memory; "+
			"raise Options.MaxMemory and leave out Options.BatchSize and Options.Epochs, or turn it off")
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

	design := rows.task.Design(rows.Set)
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

// personalRounds choose the metric, and then γ. Unless personal heads are insisted on, shared ones are tried as well.
func (c *contest) personalRounds(env job.Env, heads []Candidate) (scored []Candidate, err error) {
	round := func(title string, candidates []Candidate) {
		if err == nil && candidates != nil {
			var more []Candidate
			more, err = c.round(env, title, candidates, c.options.penalties())
			scored = append(scored, more...)
		}
	}
	leaderAt := func(gammas ...float64) []Candidate {
		return lists.Map(gammas, func(gamma float64) Candidate {
			leader := scored[best(scored)]
			leader.Gamma = gamma
			return leader
		})
	}
	if round("searching for personal heads", heads); err != nil {
		return nil, err
	}
	round("searching for how personal they should be", slices.Concat(leaderAt(0.3, 1, 30), c.sharedRivals(scored[best(scored)])))
	beyond := map[float64][]float64{0.3: {0.1}, 30: {300}}
	round("extending the grid", leaderAt(beyond[scored[best(scored)].Gamma]...))
	if winner := scored[best(scored)]; err == nil && winner.Personal {
		return c.extended(env, scored, winner)
	}
	return scored, err
}

func (c *contest) sharedRivals(personal Candidate) []Candidate {
	if c.options.Personal == on {
		return nil
	}
	shared := personal
	shared.Personal, shared.Gamma = false, 0
	if !shared.Recentred || c.options.Recenter == on {
		return []Candidate{shared}
	}
	plain := shared
	plain.Recentred = false
	return []Candidate{shared, plain}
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

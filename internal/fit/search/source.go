package search

// The training rows as members take them.

import (
	"runtime"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// A source is the training rows, with what every classifier of a model shares.
type source struct {
	rows plan.Training
	// first are the stages that lead to a row's covariance.
	first stage.List
	// template has the level and the pass band, and no members.
	template *stage.Members
	// trials keeps those that memory has room for, by their matrix, so that all samples share their spectra.
	trials map[*float64]*member.Trial
	// learning is the sample from which members take their settings.
	learning *sample
	// allowed lists the members that the plan allows.
	allowed []member.Member
}

func newSource(env device.Env, rows plan.Training) (s *source, err error) {
	s = &source{rows: rows, template: &stage.Members{}, trials: map[*float64]*member.Trial{}}
	recipe := stage.Recipe{stage.FitCovariance}
	if rows.Windowing != nil {
		recipe = slices.Insert(recipe, 0, stage.FitFilters)
	}
	some := rows.Sampled(rows.Plan.LearningRows, false)
	var prepared *dataset.Set
	if s.first, prepared, err = recipe.Fit(env, some.Set); err != nil {
		return nil, err
	}
	if s.allowed = []member.Member{member.OwnCovariance()}; rows.Plan.Members != member.Plain {
		s.template = stage.NewMembers(prepared, rows.Conditioning)
		s.learning = s.sampleOf(some)
		s.allowed = s.learning.trials.Variants(rows.Plan.Members)
	}
	return s, nil
}

// atOnce is how many members may be screened side by side.
func (s *source) atOnce() int { return min(s.rows.Plan.ScreenedAtOnce, runtime.GOMAXPROCS(0)) }

// A sample is some of the rows, each with its trial. Many goroutines may use it at once.
type sample struct {
	*source
	rows   plan.Training
	trials *member.Sample
}

func (s *source) sampleOf(rows plan.Training) *sample {
	if s.learning != nil && rows.Set == s.learning.rows.Set {
		return s.learning
	}
	// These rows have been through the same stages before, so nothing can fail.
	prepared, _ := s.first.Transform(device.Env{}, rows.Set)
	trials := make([]*member.Trial, rows.Len())
	for row, x := range rows.Matrices {
		if trials[row] = s.trials[&x[0]]; trials[row] != nil {
			continue
		}
		if trials[row] = s.template.Trial(prepared, row, s.rows.Conditioning); len(s.trials) < s.rows.Plan.CachedRows {
			trials[row] = trials[row].Cached()
			s.trials[&x[0]] = trials[row]
		}
	}
	return &sample{s, rows, member.NewSample(s.rows.Plan.Shape(), trials)}
}

// learn fits a member to some of the sample's rows, under the labels that those have in a set.
func (s *sample) learn(m member.Member, labelled plan.Training, train []int) member.Member {
	if !m.Learns() {
		return m
	}
	classes := labelled.Task.Contrasts(labelled.Subset(train))
	return m.Learn(s.trials, lists.Map(classes, func(own []int) []int { return lists.Pick(train, own) }))
}

// standard returns the candidate with the member that the plan's embedding takes where there is no search.
func (s *source) standard(settings Settings) Candidate {
	c, pool, wanted := Candidate{Settings: settings}, s.allowed, s.rows.Plan.Delays
	at := slices.IndexFunc(pool, func(m member.Member) bool { return m.Copies > 0 && [2]int{m.Copies, m.Lag} == wanted })
	c.Members = []Member{{Member: pool[max(at, 0)], Share: 1, L2: c.L2}}
	c.Embedding = s.embeddingOf(c.Members)
	return c
}

// embeddingOf is the name that was asked for. Where all kinds were tried, one member goes by its own.
func (s *source) embeddingOf(members []Member) string {
	if asked := s.rows.Plan.Members; asked != member.Joined || len(members) > 1 {
		return asked
	}
	return members[0].Kind
}

// withLearned returns a candidate whose members have learned from the labels, for its final fit.
func (s *source) withLearned(c Candidate) Candidate {
	c.Members = slices.Clone(c.Members)
	for i, m := range c.Members {
		if m.Learns() {
			c.Members[i].Member = s.learning.learn(m.Member, s.learning.rows, lists.Range(0, s.learning.rows.Len()))
		}
	}
	return c
}

// front returns the stages that lead to a candidate's matrices. length is nil unless the model takes only trials.
func (s *source) front(c Candidate, length *stage.Length) stage.List {
	stages, conditioner := slices.Clone(s.first), stage.Conditioner{Conditioning: s.rows.Conditioning}
	if length != nil {
		stages = slices.Insert(stages, len(stages)-1, stage.Stage(length))
	}
	if !c.needsTrials() {
		return append(stages, &conditioner)
	}
	stages = append(stages, &stage.Standardiser{Conditioner: conditioner})
	if c.Members == nil {
		return stages
	}
	members := s.template.With(c.Embedding, c.members()...)
	members.IsOneMatrix = c.Kind != head.RMLR
	return append(stages, members)
}

// lengthFor is nil if every classifier of a model can take a matrix. Where all the trials have one length, and some member has learned
// when in them things happen, longer ones are cropped.
func (s *source) lengthFor(candidates ...Candidate) *stage.Length {
	if !slices.ContainsFunc(candidates, Candidate.needsTrials) {
		return nil
	}
	shape := s.rows.Plan.Shape()
	return stage.NewLength(shape.Shortest, shape.Shortest == shape.Longest && slices.ContainsFunc(candidates, func(c Candidate) bool {
		return slices.ContainsFunc(c.members(), member.Member.IsTimeLocked)
	}))
}

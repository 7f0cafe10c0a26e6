package search

import (
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stack"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// The step of the search that joins many matrices of each trial.
//
// Each member is a ridge regression on its own tangent vectors, and the model is their weighted sum. That is linear in all the vectors
// together, and so is one SPDRMLR on a product of manifolds. Held-out answers choose each member's penalty and share, and the
// temperature that makes logits of the sum.

// A Join is the members of a candidate, and how their sum is read.
type Join struct {
	Members []Member
	stack.Reading
}

// A Member has its part in a Join.
type Member struct {
	member.Member
	// Share is what its answers are multiplied by.
	Share float64
	// L2 is its penalty, against the mean loss of all the rows.
	L2 float64
	// Energies say how much of the weights multiply each of its matrices. They are known once it is fitted.
	Energies []float64
}

func (j *Join) members() []member.Member {
	return lists.Map(j.Members, func(m Member) member.Member { return m.Member })
}

func (s *search) isJoined() bool { return s.finalists != nil && s.finalists[0][0].Join != nil }

// chooseMembers does so for known groups and for strangers apart, since what tells one person's classes apart may say nothing of
// another's. If the first needs only the plain covariance, it leaves the rest of the search to find the best head for that.
func (s *search) chooseMembers(env job.Env) error {
	p := s.rows.Plan
	if p.Join == nil {
		return nil
	}
	var joined []Candidate
	for _, c := range s.audiences() {
		scored, alone, err := scoreJoin(env, s.rows, c)
		if err != nil {
			return err
		}
		if scored.Join == nil { // No fold can be scored.
			continue
		}
		if joined == nil {
			s.Embeddings = alone
			if members := scored.Join.Members; len(members) == 1 && members[0].IsPlain() && p.Embedding == plan.AnyEmbedding {
				return nil
			}
		}
		joined = append(joined, scored)
	}
	s.keepJoined(joined)
	return nil
}

// audiences has a candidate without members for each kind of row that the model will serve, the most particular first.
func (s *search) audiences() (all []Candidate) {
	p := s.rows.Plan
	strangers := Candidate{Choice: head.Choice{Architecture: head.Architecture{Kind: head.RMLR, Geometry: p.JoinedGeometry()}}}
	known := strangers
	switch {
	case p.OwnHeads != plan.Off:
		known.Gamma, known.Recentred = plan.JoinedGamma, recentresPeople(s.rows.OfPeople())
	case p.Recentring != plan.Off:
		known.Recentred = true
	default:
		return []Candidate{strangers}
	}
	if s.onlyKnown && known.servedRows(s.rows).Len() == s.rows.Len() && (known.IsPersonal() || p.Recentring == plan.On) {
		return []Candidate{known}
	}
	return []Candidate{known, strangers}
}

// keepJoined takes scored candidates in the order of their audiences.
func (s *search) keepJoined(joined []Candidate) {
	p, shared := s.rows.Plan, lists.Keep(joined, func(c Candidate) bool { return !c.IsPersonal() })
	s.Shared = shared
	if len(shared) == len(joined) {
		s.finalists = finalists(p, shared)
		return
	}
	s.WithinGroups, s.finalists = joined[:1], [][]Candidate{{joined[0]}}
	if shared != nil && p.Recentring != plan.Off { // A stranger who is calibrated gets the same members, fitted to recentred rows.
		calibrated := shared[0].scoredBy(score.Tally{}, s.rows)
		calibrated.Recentred = true
		s.finalists = append(s.finalists, []Candidate{calibrated})
	}
	s.finalists = append(s.finalists, finalists(p, shared)...)
}

// scoreJoin returns a candidate with its members and its score, and every member by itself. Without a fold to score, it has none.
func scoreJoin(env job.Env, all study.Training, c Candidate) (_ Candidate, alone []Candidate, err error) {
	all = c.servedRows(all)
	join := all.Plan.Join
	rows := all.Sampled(min(all.Plan.SearchedRows, join.Capacity))
	pool := stack.Pool{Folds: foldsFor(rows, c.IsPersonal()), Costs: join.Costs, Budget: join.Budget, Usual: join.Usual}
	if pool.Folds == nil {
		return c, nil, nil
	}
	j, err := newJoining(env, rows, c)
	if err != nil {
		return c, nil, err
	}
	fitted := min(all.Len(), join.Capacity)
	penalties := all.Plan.RidgePenalties(fitted, c.Gamma)
	pool.Lesson, pool.Answers = j.lesson, make([][]stack.Answers, len(join.Members))
	advance := env.Begin("trying members"+lists.Either(c.Recentred || c.IsPersonal(), " for known groups", ""), len(join.Members))
	err = env.Roughly().Each(len(join.Members), min(join.AtOnce, runtime.GOMAXPROCS(0)), func(env job.Env, i int) error {
		defer advance()
		answers, err := heldOut(env, join.Members[i], []question{{j, pool.Folds}}, 1, penalties)
		if err == nil {
			pool.Answers[i] = answers[0]
		}
		return err
	})
	if err != nil {
		return c, nil, err
	}
	blended := func(b stack.Blend, answers stack.Answers) Candidate {
		candidate := c
		candidate.Join = &Join{Reading: pool.Read(answers)}
		for k, i := range b.Members {
			candidate.Join.Members = append(candidate.Join.Members,
				Member{Member: join.Members[i], Share: b.Shares[k], L2: penalties[b.Penalties[k]] / float64(fitted)})
		}
		candidate.Embedding = stage.Embedding{Kind: stage.JoinedKind(candidate.Join.members())}
		candidate.L2 = candidate.Join.Members[floats.MaxIdx(b.Shares)].L2
		return candidate.scoredBy(j.judge(pool.Held(), pool.Outputs(answers, candidate.Join.Reading)), rows)
	}
	for i, m := range join.Members {
		alone = append(alone, blended(pool.Alone(i), pool.Of(pool.Alone(i))))
		alone[i].Embedding.Kind = m.Kind
	}
	return blended(pool.Best(), pool.CrossFitted()), alone, nil
}

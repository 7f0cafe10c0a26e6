package search

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/stack"
	"gonum.org/v1/gonum/floats"
)

// A member's answers for held-out rows.

// A question is one way to label a joining's rows, and the folds on which that is scored.
type question struct {
	*joining
	folds []resample.Fold
}

// heldOut returns a member's answers to each question, at each penalty. What reads no labels is found once, for about so many
// questions in all, and whatever reads them is fitted anew in each fold.
func heldOut(env job.Env, m member.Member, questions []question, inAll int, penalties []float64) (all [][]stack.Answers, err error) {
	var s *space
	if !m.Learns() {
		if s, err = questions[0].spaceOf(env, m, nil); err != nil {
			return nil, err
		}
		centre(s.vectors)
	}
	all = make([][]stack.Answers, len(questions))
	if first := questions[0]; !m.Learns() && !m.Weighs() && first.rows.Confounds == nil {
		gram, giveBack := first.lesson.GramOf(s.vectors, plan.Folds, inAll)
		defer giveBack()
		for i := 0; i < len(all) && err == nil; i++ {
			all[i], err = questions[i].lesson.HeldOut(env, gram, questions[i].folds, penalties)
		}
		return all, err
	}
	for i, q := range questions {
		all[i] = make([]stack.Answers, len(penalties))
		for _, fold := range q.folds {
			more, err := q.heldOutOf(env, m, s, fold, penalties)
			if err != nil {
				return nil, err
			}
			for penalty := range more {
				all[i][penalty] = append(all[i][penalty], more[penalty]...)
			}
		}
	}
	return all, nil
}

// heldOutOf is for one fold. The space is nil for a member that learns.
func (j *joining) heldOutOf(env job.Env, m member.Member, s *space, fold resample.Fold, penalties []float64,
) (_ []stack.Answers, err error) {
	if s == nil {
		if s, err = j.spaceOf(env, m, fold.Train); err != nil {
			return nil, err
		}
		centre(s.vectors)
	}
	vectors, _, err := j.deconfounded(env, s.vectors, fold.Train)
	if err != nil {
		return nil, err
	}
	if m.Weighs() {
		vectors = s.weighted(vectors, j.weigh(s, vectors, fold.Train))
	}
	gram, giveBack := j.lesson.GramOf(vectors, 1, 1)
	defer giveBack()
	return j.lesson.HeldOut(env, gram, []resample.Fold{fold}, penalties)
}

func centre(vectors [][]float64) {
	mean := matrix.Average(vectors)
	for _, v := range vectors {
		floats.Sub(v, mean)
	}
}

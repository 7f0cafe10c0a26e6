package search

import (
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// Fitting a joined candidate to all the rows, one member at a time, so that memory never holds the vectors of several.

// A fittedMember is one member's stages and head.
type fittedMember struct {
	*space
	deconfounding *stage.Deconfounding
	head.Result
}

// fitJoin takes whether the model's embedding is to serve trials of one length alone.
func fitJoin(env job.Env, rows study.Training, c Candidate, isExact bool) (f Final, err error) {
	join := rows.Plan.Join
	j, err := newJoining(env, rows.Sampled(join.Capacity), c)
	if err != nil {
		return f, err
	}
	f = Final{Candidate: c, Converged: true}
	f.Join = &Join{Members: slices.Clone(c.Join.Members), Reading: c.Join.Reading}
	fitted := make([]fittedMember, len(f.Join.Members))
	advance := env.Begin("fitting "+c.family(), len(fitted))
	atOnce := lists.Either(j.rows.Len() <= rows.Plan.SearchedRows, min(join.AtOnce, runtime.GOMAXPROCS(0)), 1)
	err = env.Each(len(fitted), atOnce, func(env job.Env, i int) (err error) {
		defer advance()
		fitted[i], err = j.fitMember(env, f.Join.Members[i])
		return err
	})
	if err != nil {
		return f, err
	}
	for i, m := range fitted {
		f.Join.Members[i].Member, f.Join.Members[i].Energies = m.member, m.Energies(m.product.Spans())
		f.Converged = f.Converged && m.Converged
	}

	joined := j.joined.With(f.Join.members()...)
	joined.Fewest, joined.IsExact = lists.Either(isExact, join.Shortest, join.Shortest/2+1), isExact
	f.Pipeline = pipeline.Pipeline{Stages: slices.Concat(j.front, stage.List{joined}, stagesSideBySide(fitted)), Head: j.sum(f.Join, fitted)}
	return f, nil
}

func (j *joining) fitMember(env job.Env, m Member) (f fittedMember, err error) {
	all := lists.Range(0, j.rows.Len())
	if f.space, err = j.spaceOf(env, m.Member, all); err != nil {
		return f, err
	}
	weights := slices.Repeat([]float64{1}, len(f.product.Sizes))
	if m.Weighs() {
		if f.space, weights, err = j.pruned(env, f.space); err != nil {
			return f, err
		}
	}
	// This changes no output. It lets the members that matter most also count most when a new person is taught.
	f.product.Rescale(f.vectors, lists.Map(weights, func(weight float64) float64 { return math.Sqrt(weight * m.Share) }))

	vectors, deconfounding, err := j.deconfounded(env, f.vectors, all)
	if err != nil {
		return f, err
	}
	f.vectors, f.deconfounding = nil, deconfounding
	ridge := &head.Problem{Task: j.rows.Task, Train: j.rows.Set, Balanced: j.rows.Plan.IsBalanced, Capacity: j.rows.Len(), Ridge: true}
	choice := j.candidate.Choice
	choice.L2 = m.L2
	f.Result, err = ridge.FitOnVectors(env, choice, vectors)
	return f, err
}

// pruned returns the space of only those of a member's bands that have a weight, and their weights.
func (j *joining) pruned(env job.Env, s *space) (*space, []float64, error) {
	all := lists.Range(0, j.rows.Len())
	vectors, _, err := j.deconfounded(env, s.vectors, all)
	if err != nil {
		return nil, nil, err
	}
	centre(vectors)
	weights := j.weigh(s, vectors, all)
	kept, m := lists.Where(len(weights), func(block int) bool { return weights[block] > 0 }), s.member
	m.Bands, s.vectors = lists.Pick(m.Bands, kept), nil
	s, err = j.spaceOf(env, m, all)
	return s, lists.Pick(weights, kept), err
}

// stagesSideBySide returns the stages that take all the members' matrices to one vector.
func stagesSideBySide(members []fittedMember) stage.List {
	whole := members[0]
	for _, m := range members[1:] {
		if whole.product = whole.product.Beside(m.product); whole.deconfounding != nil {
			whole.deconfounding = whole.deconfounding.Beside(m.deconfounding)
		}
	}
	if whole.recentred != nil {
		whole.recentred.Product = whole.product
	}
	if whole.deconfounding == nil {
		return stage.List{whole.stage()}
	}
	return stage.List{whole.stage(), whole.deconfounding}
}

// sum returns the head that reads the members' weighted sum. A member's outputs are the targets' mean plus its answer.
func (j *joining) sum(join *Join, members []fittedMember) head.Head {
	all := lists.Range(0, j.rows.Len())
	weights := lists.Map(join.Members, func(m Member) float64 { return join.Gain * m.Share })
	base, mean := j.decode(j.lesson.Base(all)), j.decode(j.lesson.Mean(all))
	offsets := matrix.Combine([][]float64{base, mean}, []float64{join.Lean, -floats.Sum(weights)})
	sum := head.Sum(lists.Map(members, func(m fittedMember) head.Head { return m.Head }), weights, offsets)
	sum.Stiffness = head.Stiffness(j.candidate.L2, len(all), j.candidate.Gamma)
	return sum
}

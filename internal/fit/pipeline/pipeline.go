// Package pipeline joins stages to a head, and saves the two as JSON and arrays.
//
// It may import any package but internal/front, models, train and report.
package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
)

// A Pipeline is one way from a row to a prediction.
type Pipeline struct {
	Stages stage.List
	Head   head.Head
	// Mean is the Fréchet mean of the matrices that the head saw in training, toward which a new group can be calibrated.
	// It is absent where a stage recentres already, and for an RMLR, whose Product has it.
	Mean device.Array
}

// Fitted are a model's pipelines. A row goes to the first that serves it, and the last serves all.
// Only the model of a fold may lack that one, where every row will be of a known group.
type Fitted []Pipeline

// Serves says, for each row, whether every stage and the head take it.
func (p Pipeline) Serves(rows *dataset.Set) []bool {
	served := p.Head.Serves(rows)
	for _, s := range p.Stages {
		if selective, ok := s.(stage.Selective); ok {
			for row, takes := range selective.Serves(rows) {
				served[row] = served[row] && takes
			}
		}
	}
	return served
}

// ServesAll reports whether it serves rows of any group.
func (p Pipeline) ServesAll() bool { return p.Head.People == nil && !p.Recentres() }

// Recentres holds if one of its stages does.
func (p Pipeline) Recentres() bool {
	_, at := stage.Find[stage.Recentrer](p.Stages)
	return at >= 0
}

// ForGroups returns a copy of a pipeline that does not recentre, which will move a calibrated group's mean to the training set's.
// It fails where that is not known.
func (p Pipeline) ForGroups() (_ Pipeline, ok bool) {
	known := Pipeline{Stages: slices.Clone(p.Stages), Head: p.Head}
	for at, s := range p.Stages {
		switch s := s.(type) {
		case *stage.PooledNorm:
			known.Stages[at] = s.ForGroups()
			return known, true
		case *stage.Product:
			known.Stages[at] = s.ForGroups()
			return known, s.LogMeans.Data != nil
		case *stage.Units:
			known.Stages[at] = &stage.Recentring{Units: *s, Centre: p.Mean}
			return known, p.Mean.Data != nil
		}
	}
	return p, false
}

// Following returns the stages with a Follower among them, for rows of n channels. That is nil where the mean to start from is not known.
func (p Pipeline) Following(env device.Env, n, outputs int) (stage.List, *stage.Follower, error) {
	stages := slices.Clone(p.Stages)
	if product, at := stage.Find[stage.Tangential](stages); at >= 0 {
		if product.Tangent().LogMeans.Data == nil {
			return nil, nil, nil
		}
		follower := product.Follower()
		stages[at] = follower
		return stages, follower, nil
	}
	n, err := p.Size(n, outputs)
	if err != nil || p.centre(n) == nil {
		return nil, nil, err
	}
	follower, err := stage.FollowMatrices(env, p.centre(n))
	return append(stages, follower), follower, err
}

// centre is the mean of the n×n matrices that the head was trained on, or nil if that is not known.
func (p Pipeline) centre(n int) []float64 {
	switch recentring, _ := stage.Find[*stage.Recentring](p.Stages); {
	case recentring == nil:
		return p.Mean.Data
	case recentring.Centre.Data != nil:
		return recentring.Centre.Data
	}
	return device.Identity(n).Data
}

// Length is nil for a model that can take matrices. All of a model's pipelines take the same rows.
func (f Fitted) Length() *stage.Length {
	length, _ := stage.Find[*stage.Length](f[0].Stages)
	return length
}

// Embedding names the matrices that the first pipeline which has any members makes of a trial.
func (f Fitted) Embedding() string {
	for _, p := range f {
		if members, _ := stage.Find[*stage.Members](p.Stages); members != nil {
			return members.Embedding
		}
		if _, at := stage.Find[*stage.TSMNet](p.Stages); at >= 0 {
			return stage.LearnedFilters
		}
	}
	return member.Plain
}

// SeesOffsets reports whether some member changes when a constant is added to a channel.
func (f Fitted) SeesOffsets() bool {
	return slices.ContainsFunc(f, func(p Pipeline) bool {
		members, _ := stage.Find[*stage.Members](p.Stages)
		return members != nil && slices.ContainsFunc(members.Members, member.Member.SeesOffsets)
	})
}

// Entries is about the most numbers that any pipeline makes of a row of n channels.
func (f Fitted) Entries(n int) int {
	entries := n * n
	for _, p := range f {
		if members, _ := stage.Find[*stage.Members](p.Stages); members != nil {
			size, _ := members.Size(len(members.Level)) // which was checked when the model was made
			entries = max(entries, lists.Either(members.IsOneMatrix, size*size, size))
		}
	}
	return entries
}

// Confounds are those that the pipelines remove, or nil.
func (f Fitted) Confounds() task.Confounds {
	if d, _ := stage.Find[*stage.Deconfounding](f[len(f)-1].Stages); d != nil {
		return d.Confounds
	}
	return nil
}

// Size is the side of the matrices, or the length of the vectors, that the head gets from rows of n channels, or why the parts do not fit.
func (p Pipeline) Size(n, outputs int) (_ int, err error) {
	if !p.isInOrder() {
		return 0, errors.New("the stages do not lead to the head")
	}
	for _, s := range p.Stages {
		if n, err = s.Size(n); err != nil {
			return 0, err
		}
	}
	if p.Mean.Data != nil && !slices.Equal(p.Mean.Dims, []int{n, n}) {
		return 0, fmt.Errorf("the mean does not fit %d×%[1]d matrices", n)
	}
	return n, p.Head.CheckSizes(n, outputs)
}

// isInOrder reports whether each stage gets the kind of row that it takes, and the head too.
func (p Pipeline) isInOrder() bool {
	const matrices, trials, entries, vectors = 0, 1, 2, 3
	state, hasLength := matrices, false
	for _, s := range p.Stages {
		takes, gives := []int{matrices}, matrices
		switch s := s.(type) {
		case *stage.Length:
			hasLength = true
		case *stage.Standardiser:
			takes, gives = lists.Either(hasLength, takes, nil), trials
		case *stage.TSMNet:
			takes = []int{trials}
		case *stage.Members:
			takes, gives = []int{trials}, lists.Either(s.IsOneMatrix, matrices, entries)
		case stage.Tangential:
			takes, gives = []int{matrices, entries}, vectors
		case *stage.Deconfounding:
			gives = lists.Either(s.TakesVectors(), vectors, matrices)
			takes = []int{gives}
		}
		if !slices.Contains(takes, state) {
			return false
		}
		state = gives
	}
	return state == lists.Either(p.Head.Kind == head.RMLR, vectors, matrices)
}

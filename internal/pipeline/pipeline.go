// Package pipeline joins stages to a head, and saves the two as JSON and arrays.
package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/task"
)

// A Pipeline is one way from a row to a prediction.
type Pipeline struct {
	Stages stage.List
	Head   head.Head
	// Mean is the Fréchet mean of the training rows as the head saw them, toward which a new group can be calibrated.
	// It is absent where a stage recentres already, and in imported weights.
	Mean device.Array
}

// Fitted are a model's pipelines. A row goes to the first that serves it, and the last serves all.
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

// Recentres holds if one of its stages does.
func (p Pipeline) Recentres() bool {
	_, at := stage.Find[stage.Recentrer](p.Stages)
	return at >= 0
}

// ForGroups returns a copy of a pipeline that does not recentre, which will move a calibrated group's mean to the training set's.
// It fails where that is not known.
func (p Pipeline) ForGroups() (_ Pipeline, ok bool) {
	known := Pipeline{Stages: slices.Clone(p.Stages), Head: p.Head}
	if product, at := stage.Find[*stage.Product](p.Stages); product != nil {
		known.Stages[at] = product.ForGroups()
		return known, true
	}
	if norm, at := stage.Find[*stage.PooledNorm](p.Stages); norm != nil {
		known.Stages[at], known.Mean = norm.ForGroups(), p.Mean
		return known, true
	}
	units, at := stage.Find[*stage.Units](p.Stages)
	if p.Mean.Data == nil || units == nil {
		return p, false
	}
	known.Stages[at] = &stage.Recentring{Units: *units, Centre: p.Mean}
	return known, true
}

// Following returns the stages with a Follower among them, for rows of n channels. That is nil where the mean to start from is not known.
func (p Pipeline) Following(env job.Env, n, outputs int) (stage.List, *stage.Follower, error) {
	stages := slices.Clone(p.Stages)
	if followable, at := stage.Find[stage.Followable](stages); at >= 0 {
		follower := followable.Follower()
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

// Embedder returns the first pipeline's that has one, or nil. All of a model's take the same rows.
func (f Fitted) Embedder() stage.Embedder {
	for _, p := range f {
		if embedder, at := stage.Find[stage.Embedder](p.Stages); at >= 0 {
			return embedder
		}
	}
	return nil
}

// Entries is the most numbers that any pipeline makes of a row of n channels.
func (f Fitted) Entries(n int) int {
	entries := n * n
	for _, p := range f {
		if embedder, at := stage.Find[stage.Embedder](p.Stages); at >= 0 {
			standardiser, _ := stage.Find[*stage.Standardiser](p.Stages)
			size, _ := embedder.Size(len(standardiser.Kept)) // which was checked when the model was made
			entries = max(entries, lists.Either(p.Head.OnVectors, size, size*size))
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

// EmbedsAll holds unless there is an embedding that cannot take some row of a set, which may be on disk.
func (f Fitted) EmbedsAll(set *dataset.Set) (all bool, err error) {
	all = true
	if embedder := f.Embedder(); embedder != nil {
		err = set.EachPiece(func(_ int, piece *dataset.Set) error {
			all = all && !slices.Contains(embedder.Serves(piece), false)
			return nil
		})
	}
	return all, err
}

// Size is the side of the matrices that the head gets from rows of n channels, or why the parts do not fit.
func (p Pipeline) Size(n, outputs int) (_ int, err error) {
	_, embedder := stage.Find[stage.Embedder](p.Stages)
	_, joined := stage.Find[*stage.Joined](p.Stages)
	_, product := stage.Find[stage.Followable](p.Stages)
	if _, standardiser := stage.Find[*stage.Standardiser](p.Stages); embedder >= 0 && (standardiser < 0 || standardiser != embedder-1) ||
		p.Head.OnVectors != (joined >= 0) || product != lists.Either(joined >= 0, joined+1, -1) {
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

// Saved is a pipeline without its arrays.
type Saved struct {
	Stages []SavedStage `json:"stages"`
	Head   head.Head    `json:"head"`
}

// A SavedStage is a stage's registered name, and its own JSON.
type SavedStage struct {
	Name     string          `json:"stage"`
	Settings json.RawMessage `json:"settings"`
}

// arrays lists all but the head's, by their names within the pipeline.
func (p *Pipeline) arrays() map[string]*device.Array {
	all := map[string]*device.Array{"mean": &p.Mean}
	for _, s := range p.Stages {
		if holder, ok := s.(stage.WithArrays); ok {
			for name, array := range holder.Arrays() {
				all[s.Name()+"/"+name] = array
			}
		}
	}
	return all
}

// Save returns the pipelines' descriptions, and their arrays under names such as 0/recentring/means and 1/head/weights.
func (f Fitted) Save() (saved []Saved, arrays map[string]device.Array, err error) {
	arrays = map[string]device.Array{}
	for i, p := range f {
		stages := lists.Map(p.Stages, func(s stage.Stage) SavedStage { return SavedStage{Name: s.Name()} })
		for k, s := range p.Stages {
			if stages[k].Settings, err = json.Marshal(s); err != nil {
				return nil, nil, err
			}
		}
		saved = append(saved, Saved{stages, p.Head})
		for name, array := range p.arrays() {
			if array.Data != nil {
				arrays[fmt.Sprintf("%d/%s", i, name)] = *array
			}
		}
		for path, array := range p.Head.Weights {
			arrays[fmt.Sprintf("%d/head%s", i, path)] = array
		}
	}
	return saved, arrays, nil
}

// Restore is the inverse of Save.
func Restore(saved []Saved, arrays map[string]device.Array) (f Fitted, err error) {
	for i, one := range saved {
		p := Pipeline{Head: one.Head}
		p.Head.Weights = Under(fmt.Sprintf("%d/head", i), arrays)
		for _, described := range one.Stages {
			s, err := stage.New(described.Name)
			if err != nil {
				return nil, err
			}
			if err := json.Unmarshal(described.Settings, s); err != nil {
				return nil, err
			}
			p.Stages = append(p.Stages, s)
		}
		for name, array := range p.arrays() {
			*array = arrays[fmt.Sprintf("%d/%s", i, name)]
		}
		f = append(f, p)
	}
	return f, nil
}

// Under returns the arrays whose names start with a prefix and a slash, by the rest of their names from the slash on.
func Under(prefix string, arrays map[string]device.Array) map[string]device.Array {
	under := map[string]device.Array{}
	for name, array := range arrays {
		if strings.HasPrefix(name, prefix+"/") {
			under[name[len(prefix):]] = array
		}
	}
	return under
}

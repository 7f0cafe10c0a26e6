// Package stage has the steps that lead from a row of data to the matrix that a head takes.
//
// A stage is fitted on training rows, applied to any rows, and saved. Folds, the model file, prediction and the stream
// only walk lists of stages, so a new one is one file here, and cannot see a held-out row while it is fitted.
package stage

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/person"
)

// A Stage is a fitted step. The model file keeps its exported fields, as JSON. It never changes once it is fitted,
// and many goroutines may use it at once.
type Stage interface {
	// Name is what it is registered under.
	Name() string
	// Size is the side of the matrices that it makes of n×n ones, or why it cannot take those. From a Joined stage on, a row is
	// no longer one matrix, and its size is how many numbers it has.
	Size(n int) (int, error)
	// Transform returns new rows in the same order, and leaves the given ones as they are. It tells found what is wrong with
	// any. found is nil for the rows that the stage was fitted on, which need no second look.
	Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error)
}

// A Fitter fits a stage to training rows that are in memory.
type Fitter func(env job.Env, training *dataset.Set) (Stage, error)

// A Step is a stage that is yet to be fitted, as data. Two with one Key give the same stage on the same rows.
type Step struct {
	Key         string
	ReadsLabels bool
	Fit         Fitter
}

// RecipeOf returns the steps' fitters.
func RecipeOf(steps []Step) Recipe { return lists.Map(steps, func(s Step) Fitter { return s.Fit }) }

// A stage may also be any of these.
type (
	// WithArrays has numbers too many for JSON. Saving reads the arrays, and loading sets them.
	WithArrays interface {
		Arrays() map[string]*device.Array
	}
	// A Selective stage serves some rows only. A model hands the others to its next pipeline.
	Selective interface {
		Serves(rows *dataset.Set) []bool
	}
	// A Graphical stage can act on a batch of rows in a graph, all of one group. It checks none of them.
	Graphical interface {
		Build(env job.Env, in Nodes, id person.ID) (Nodes, error)
	}
	// A Recentrer holds the means of some groups, and serves only those.
	Recentrer interface {
		Stage
		Selective
		// Known lists the groups.
		Known() []string
		// Knowing returns a copy that holds the mean of some rows too, as a group's.
		Knowing(env job.Env, group string, rows *dataset.Set) (Stage, error)
	}
	// An Adaptive stage can be extended to the groups of new rows, from their matrices and never their labels.
	Adaptive interface {
		Adapt(env job.Env, rows *dataset.Set) (Stage, error)
	}
)

var registered = map[string]func() Stage{}

// register lets model files hold a kind of stage. Each stage's file calls it.
func register(empty func() Stage) { registered[empty().Name()] = empty }

// New returns a stage for a model file to fill.
func New(name string) (Stage, error) {
	empty, known := registered[name]
	if !known {
		return nil, fmt.Errorf("it has the unknown stage %q", name)
	}
	return empty(), nil
}

// A List is stages in the order in which they apply.
type List []Stage

// Transform applies each in turn. Of the stages that remark on one topic, the first is heard.
func (l List) Transform(env job.Env, rows *dataset.Set, found *Findings) (_ *dataset.Set, err error) {
	for _, s := range l {
		own := found.afresh()
		if rows, err = s.Transform(env, rows, own); err != nil {
			return nil, err
		}
		found.takeNewTopics(own)
	}
	return rows, nil
}

// Find returns the list's first stage of a type, and its place, or −1.
func Find[S Stage](l List) (found S, at int) {
	for i, s := range l {
		if found, ok := s.(S); ok {
			return found, i
		}
	}
	return found, -1
}

// A Recipe is stages that are yet to be fitted.
type Recipe []Fitter

// Fit fits each stage to what the ones before it make of the training rows. It returns those as the last leaves them.
func (r Recipe) Fit(env job.Env, training *dataset.Set) (stages List, _ *dataset.Set, err error) {
	for _, fit := range r {
		s, err := fit(env, training)
		if err != nil {
			return nil, nil, err
		}
		if training, err = s.Transform(env, training, nil); err != nil {
			return nil, nil, err
		}
		stages = append(stages, s)
	}
	return stages, training, nil
}

// Meeting transforms held-out rows as if their groups had been calibrated on them, to judge the stages for groups that they know.
func (l List) Meeting(env job.Env, held *dataset.Set) (*dataset.Set, error) {
	_, held, err := l.meet(env, held)
	return held, err
}

// Calibrated returns the stages with the groups of some rows added, from their matrices alone.
func (l List) Calibrated(env job.Env, rows *dataset.Set) (List, error) {
	adapted, _, err := l.meet(env, rows)
	return adapted, err
}

func (l List) meet(env job.Env, rows *dataset.Set) (adapted List, _ *dataset.Set, err error) {
	found := NewFindings(rows.Len())
	for _, s := range l {
		if adaptive, ok := s.(Adaptive); ok {
			if s, err = adaptive.Adapt(env, rows); err != nil {
				return nil, nil, err
			}
		}
		if rows, err = s.Transform(env, rows, found); err != nil {
			return nil, nil, err
		}
		adapted = append(adapted, s)
	}
	return adapted, rows, nil
}

// withMatrices returns the same rows with other matrices, all n×n.
func withMatrices(rows *dataset.Set, matrices [][]float64, n int) *dataset.Set {
	changed := *rows
	if n != rows.Size {
		changed.Bands = 0
	}
	changed.Matrices, changed.Size = matrices, n
	changed.Trials, changed.Channels, changed.Dropped = nil, nil, nil
	return &changed
}

// eachRow shares work on the host among the cores.
func eachRow(env job.Env, rows *dataset.Set, work func(row int) error) error {
	const entriesAtOnce = 1 << 15
	return env.Single().InChunks(env, rows.Len(), max(1, entriesAtOnce/(rows.Size*rows.Size)), func(from, to int) error {
		for row := from; row < to; row++ {
			if err := work(row); err != nil {
				return err
			}
		}
		return nil
	})
}

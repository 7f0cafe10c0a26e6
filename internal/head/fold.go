package head

// The folds of a search share all that reads no labels.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A parent is the problem that another is a fold of, and the places there of the fold's training rows and then its held-out ones.
type parent struct {
	whole *Problem
	rows  []int
}

// Fold returns the problem of some training rows. Its fixed references and tangent vectors are those of all the rows, and are found
// once if the folds ask for one geometry at a time.
func (p *Problem) Fold(f resample.Fold) *Problem {
	return &Problem{Task: p.Task, Train: p.Train.Subset(f.Train), Held: p.Train.Subset(f.Held), Balanced: p.Balanced, Capacity: p.Capacity,
		Blocks: p.Blocks, parent: &parent{p, slices.Concat(f.Train, f.Held)}}
}

// inherited returns a fold's features, whose vectors it must not change.
func (p *Problem) inherited(env job.Env, g manifold.Geometry) (*features, error) {
	all, err := p.parent.whole.shared(env, g)
	if err != nil {
		return nil, err
	}
	f, rows := *all, *all.short
	rows.rows = lists.Pick(rows.rows, p.parent.rows)
	f.Problem, f.coding, f.vectors, f.short = p, p.coding(), lists.Pick(all.vectors, p.parent.rows), &rows
	return &f, nil
}

func (p *Problem) shared(env job.Env, g manifold.Geometry) (_ *features, err error) {
	p.latest.Lock()
	defer p.latest.Unlock()
	if p.latest.features == nil || p.latest.geometry != g {
		p.latest.features, p.latest.geometry = nil, g
		if env.Rough && g.Metric != manifold.LCM && riemann.SuitsFloat32(p.Train.Matrices[0], false) {
			p.latest.features, _ = p.atFixedReference(env.InFloat32(), g, false) // If other matrices suit it less, this is nil.
		}
		if p.latest.features == nil {
			if p.latest.features, err = p.atFixedReference(env, g, false); err != nil {
				return nil, err
			}
		}
		p.latest.features.shortened()
	}
	return p.latest.features, nil
}

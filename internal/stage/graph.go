package stage

// The stages that take matrices, inside a caller's graph.

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/layers"
)

// Build implements Graphical.
func (*Filters) Build(_ job.Env, x *graph.Node, _ person.ID) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (*Covariance) Build(_ job.Env, x *graph.Node, _ person.ID) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (*Units) Build(_ job.Env, x *graph.Node, _ person.ID) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (s *Conditioner) Build(_ job.Env, x *graph.Node, _ person.ID) (*graph.Node, error) {
	c := s.Conditioning
	picker := device.Zeros(c.Size, len(c.Kept))
	for i, channel := range c.Kept {
		picker.Row(channel)[i] = c.Scale[i]
	}
	return layers.Shrink(ops.Congruence(x, graph.ConstAs(x, picker.Rows())), c.Shrinkage), nil
}

// Build implements Graphical.
func (d *Deconfounding) Build(job.Env, *graph.Node, person.ID) (*graph.Node, error) {
	return nil, fmt.Errorf("a graph cannot be given the confounds %q, which the model removes; use %s", d.Confounds.Names(), option.Predict)
}

// Build implements Graphical, for a group that the stage serves.
func (r *Recentring) Build(env job.Env, x *graph.Node, id person.ID) (*graph.Node, error) {
	frame, err := r.frame(env, r.placeOf(id))
	if err != nil {
		return nil, err
	}
	return ops.Congruence(x, graph.ConstAs(x, riemann.Square(frame).Rows())), nil
}

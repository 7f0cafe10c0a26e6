package stage

// The stages that take matrices, inside a caller's graph.

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/layers"
)

// Build implements Graphical.
func (*Filters) Build(_ job.Env, x *graph.Node, _ string) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (*Covariance) Build(_ job.Env, x *graph.Node, _ string) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (*Units) Build(_ job.Env, x *graph.Node, _ string) (*graph.Node, error) { return x, nil }

// Build implements Graphical.
func (s *Conditioner) Build(_ job.Env, x *graph.Node, _ string) (*graph.Node, error) {
	c := s.Conditioning
	picker := device.Zeros(c.Size, len(c.Kept))
	for i, channel := range c.Kept {
		picker.Row(channel)[i] = c.Scale[i]
	}
	return layers.Shrink(ops.Congruence(x, graph.ConstAs(x, picker.Rows())), c.Shrinkage), nil
}

// Build implements Graphical.
func (d *Deconfounding) Build(job.Env, *graph.Node, string) (*graph.Node, error) {
	return nil, fmt.Errorf("a graph cannot be given the confounds %q, which the model removes; use Model.Predict", d.Confounds.Names())
}

// Build implements Graphical, for a group that the stage serves.
func (r *Recentring) Build(env job.Env, x *graph.Node, group string) (*graph.Node, error) {
	frame, err := r.frame(env, r.placesOf(&dataset.Set{Matrices: [][]float64{nil}, Groups: []string{group}})[0])
	if err != nil {
		return nil, err
	}
	return ops.Congruence(x, graph.ConstAs(x, riemann.Square(frame).Rows())), nil
}

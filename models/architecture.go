package models

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A Kind is a family of models.
type Kind string

// The kinds of model.
const (
	RMLR     = Kind(head.RMLR)     // one layers.SPDRMLR
	PerClass = Kind(head.PerClass) // one layers.PerClassRMLR
	SPDNet   = Kind(head.SPDNet)   // BiMap and ReEig blocks under a layers.SPDRMLR
	TSMNet   = Kind(head.TSMNet)   // networks.TSMNet under a layers.SPDRMLR, with a batch norm for each group
	MDM      = Kind(head.MDM)      // the nearest Fréchet mean
)

// An Architecture is a model's graph, without its weights.
type Architecture struct {
	Kind Kind `json:"model"`
	manifold.Geometry
	// Dims are the sizes that an SPDNet's blocks map to, and BatchNorm puts a batch norm in each.
	Dims      []int `json:"dims,omitempty"`
	BatchNorm bool  `json:"batch_norm,omitempty"`
}

// Check reports why the architecture cannot take n×n matrices.
func (a Architecture) Check(n int) error { return a.ofHead().Check(n) }

// String names the architecture in a few words.
func (a Architecture) String() string { return a.ofHead().String() }

// Build maps matrices (batch, n, n) to (batch, outputs). The last layer's variables are directly in scope. Of a TSMNet, which
// starts from trials, it builds only that last layer.
func (a Architecture) Build(scope *model.Scope, x *graph.Node, outputs int) *graph.Node {
	return a.ofHead().Build(scope, x, outputs)
}

func (a Architecture) ofHead() head.Architecture {
	return head.Architecture{Kind: head.Kind(a.Kind), Geometry: a.Geometry, Dims: a.Dims, BatchNorm: a.BatchNorm}
}

func architectureOf(h head.Head) *Architecture {
	return &Architecture{Kind: Kind(h.Kind), Geometry: h.Geometry, Dims: slices.Clone(h.Dims), BatchNorm: h.BatchNorm}
}

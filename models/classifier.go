package models

import (
	"sync"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

const referencePath = "/" + layers.ReferenceVariable

// A classifier is an architecture with its weights on the device.
type classifier struct {
	variables device.Variables
	// program takes conditioned matrices, and perhaps a frame, to rows of outputs, probabilities and eigenvalues.
	program *device.Program
	// logReference is AIM's log P, which a route folds into its frame. What is left of the layer is LEM's at the
	// identity, and no prediction has to decompose the reference.
	logReference *device.Array
}

func (m *Model) newClassifier(architecture Architecture, prefix string) (c *classifier, err error) {
	weights, n, outputs := m.weights(prefix), len(m.spec.Conditioning.Kept), len(m.spec.Outputs())
	c = &classifier{}
	if reference, ok := weights[referencePath]; ok && architecture.Kind == RMLR && architecture.Metric == manifold.AIM {
		c.logReference, weights[referencePath], architecture.Metric = &reference, device.Zeros(n, n), manifold.LEM
	}
	c.program = m.target.Program(func(scope *model.Scope, in []*graph.Node) []*graph.Node {
		x := in[0]
		if len(in) > 1 {
			x = solver.Congruence(x, in[1])
		}
		y := architecture.Build(scope, x, outputs)
		return []*graph.Node{graph.Concatenate([]*graph.Node{y, graph.Softmax(y), solver.Eigenvalues(in[0])}, 1)}
	})
	c.variables, err = m.target.PutAll(weights)
	return c, err
}

func (c *classifier) close() {
	if c != nil {
		c.program.Close()
		c.variables.Free()
	}
}

const noGroup = -1

// A route is the way of one group's matrices: X ← FᵀXF, unless there is no frame F, and then a classifier.
type route struct {
	*classifier
	frame device.Value
}

// frameGraph is F = G^-½ H^½ P^-½: it moves the mean G to H, and whitens by AIM's reference P.
func frameGraph(_ *model.Scope, in []*graph.Node) []*graph.Node {
	return []*graph.Node{ops.Product(manifold.InvSqrtm(in[0]), manifold.Sqrtm(in[1]), manifold.Expm(graph.MulScalar(in[2], -0.5)))}
}

func (m *Model) routeOf(group int) (*route, error) {
	find, found := m.routes.Load(group)
	if !found {
		find, _ = m.routes.LoadOrStore(group, sync.OnceValues(func() (*route, error) { return m.newRoute(group) }))
	}
	return find.(func() (*route, error))()
}

// newRoute takes a group's mean to the identity for the recentred classifier, or, in a model without one,
// to the training set's mean.
func (m *Model) newRoute(group int) (*route, error) {
	n := len(m.spec.Conditioning.Kept)
	r, from, to, logReference := &route{classifier: m.plain}, device.Identity(n), device.Identity(n), device.Zeros(n, n)
	if group != noGroup {
		if from = device.Of(m.arrays[groupMeansArray].Row(group), n, n); m.recentred != nil {
			r.classifier = m.recentred
		} else {
			to = m.arrays[meanArray]
		}
	}
	if r.logReference != nil {
		logReference = *r.logReference
	} else if group == noGroup {
		return r, nil
	}
	frame, err := m.frames.Run(nil, from, to, logReference)
	if err == nil {
		r.frame, err = m.target.Put(frame[0])
	}
	return r, err
}

// run pads the matrices to one of three batch sizes, so that any use of a model compiles few graphs.
func (r *route) run(matrices [][]float64, n, largest int) (device.Array, error) {
	size := largest
	for _, smaller := range []int{8, 1} {
		if len(matrices) <= smaller {
			size = min(size, smaller)
		}
	}
	inputs := []device.Input{device.Stack(matrices, size, n)}
	if r.frame != nil {
		inputs = append(inputs, r.frame)
	}
	outputs, err := r.program.Run(r.variables, inputs...)
	if err != nil {
		return device.Array{}, err
	}
	return outputs[0], nil
}

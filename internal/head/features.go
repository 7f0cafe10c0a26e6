package head

import (
	"cmp"
	"math"
	"runtime/debug"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// features are a problem's tangent vectors at one reference, computed once for all the steps and penalties of the convex fit.
// They are centred, and scaled by one factor to a mean ‖v‖² of 1, by the training rows alone.
type features struct {
	*Problem
	coding coding
	logP   device.Array
	centre []float64
	scale  float64
	// vectors has the training rows, and then the held-out ones.
	vectors [][]float64
	// short is nil until it is asked for.
	short *short
}

// Curved holds for the metrics whose reference matters. In the others it only shifts the bias.
func Curved(metric manifold.Metric) bool { return metric == manifold.AIM || metric == manifold.BWM }

// fixedReference is the logarithm of the Fréchet mean, or for a flat metric of the identity.
func (p *Problem) fixedReference(env job.Env, g manifold.Geometry) (device.Array, error) {
	if !Curved(g.Metric) {
		return device.Zeros(p.Train.Size, p.Train.Size), nil
	}
	return p.logMean(env)
}

func (p *Problem) atFixedReference(env job.Env, g manifold.Geometry, dispose bool) (*features, error) {
	if p.parent != nil {
		return p.inherited(env, g)
	}
	logP, err := p.fixedReference(env, g)
	if err != nil {
		return nil, err
	}
	return p.featuresAt(env, g, logP, dispose)
}

// featuresAt can dispose of the training matrices as it goes, so that they and their vectors are never all held together.
func (p *Problem) featuresAt(env job.Env, g manifold.Geometry, logP device.Array, dispose bool) (*features, error) {
	const numbersAtOnce, granule = 1 << 23, 256
	all := slices.Concat(p.Train.Matrices, p.heldMatrices())
	if dispose {
		clear(p.Train.Matrices)
	}
	vectors, reach := make([][]float64, 0, len(all)), env.Approach("computing features")
	for matrices := range slices.Chunk(all, granule*(1+numbersAtOnce/len(logP.Data)/granule)) {
		more, err := riemann.TangentsOfBlocks(env, g, matrices, logP, p.Blocks)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, more...)
		clear(matrices)
		reach(float64(len(vectors)) / float64(len(all)))
	}
	if dispose && len(all)*len(logP.Data) > numbersAtOnce {
		debug.FreeOSMemory() // for the device's copy of the vectors, which Go's heap cannot hold
	}
	return p.standardised(vectors, logP)
}

// standardised works in place.
func (p *Problem) standardised(vectors [][]float64, logP device.Array) (*features, error) {
	f := &features{Problem: p, coding: p.coding(), logP: logP, vectors: vectors}
	weights := f.coding.weights(p.Train, p.Train.Len()).Data
	f.centre = matrix.Combine(vectors[:len(weights)], weights)
	for _, v := range vectors {
		floats.Sub(v, f.centre)
	}
	var variance float64
	for row, weight := range weights {
		variance += weight * floats.Dot(vectors[row], vectors[row])
	}
	if f.scale = cmp.Or(math.Sqrt(variance), 1); !ops.Finite(f.scale) {
		return nil, errNotFinite
	}
	for _, v := range vectors {
		floats.Scale(1/f.scale, v)
		if !ops.Finite(floats.Sum(v)) { // a held-out row must not spoil the gradient
			clear(v)
		}
	}
	return f, nil
}

// layer folds the centre and the scale into W and b, in place, which leaves the weights of a plain SPDRMLR.
func (f *features) layer(standardised arrays) arrays {
	w, b := standardised[WeightsPath], standardised[BiasesPath]
	for k, row := range w.Rows() {
		floats.Scale(1/f.scale, row)
		b.Data[k] -= floats.Dot(row, f.centre)
	}
	return f.coding.inOwnUnits(arrays{ReferencePath: f.logP, WeightsPath: w, BiasesPath: b})
}

// padded fills an array with rows, and cuts those that are too long.
func padded(rows [][]float64, height, width int) device.Array {
	array := device.Zeros(height, width)
	for i, row := range rows {
		copy(array.Row(i), row)
	}
	return array
}

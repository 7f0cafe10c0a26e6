package member

import (
	"slices"
	"sync"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
	"github.com/spdrmlr/spdrmlr/layers"
)

// A trial as the members take it, and how they keep their covariances positive definite.

// A Trial has standardised channels. Many goroutines may use it at once.
type Trial struct {
	samples    signal.Samples
	covariance []float64
	spectrum   func() signal.Spectrum
}

// NewTrial takes the samples, and their covariance by the set's estimator.
func NewTrial(samples signal.Samples, covariance []float64) *Trial {
	return &Trial{samples, covariance, sync.OnceValue(func() signal.Spectrum { return signal.SpectrumOf(samples.AllRows()) })}
}

func (t *Trial) length() int { return t.samples.Columns }

// Nodes are a batch of Trials in a graph: (batch, channels, time) and (batch, channels, channels).
type Nodes struct{ Samples, Covariance *graph.Node }

func (t Nodes) length() int { return t.Samples.Shape().Dim(2) }

const (
	// leastShrinkage keeps a matrix regular after an average reference, or where channels repeat each other.
	leastShrinkage = 1e-3
	// leastPower is added to each channel, which has a power of 1 on average, since a part of a trial may be wholly flat.
	leastPower = 1e-6
)

// isScarce holds where a covariance has so few samples that it needs OAS.
func isScarce(samples, rows int) bool { return samples <= 2*rows }

// steadied shrinks a sample covariance in place, and returns it.
func (m Member) steadied(covariance []float64, samples int) []float64 {
	if m.OAS {
		signal.ApplyOAS(covariance, samples)
	}
	n, added := matrix.Side(covariance), leastShrinkage*matrix.Power(covariance)+leastPower
	floats.Scale(1-leastShrinkage, covariance)
	for i := range n {
		covariance[i*n+i] += added
	}
	return covariance
}

// plainOf is the trial's own covariance, steadied.
func (m Member) plainOf(t *Trial) []float64 {
	return m.steadied(slices.Clone(t.covariance), t.length())
}

func (m Member) steadiedNode(covariance *graph.Node, samples int) *graph.Node {
	if m.OAS {
		covariance = signalgraph.WithOAS(covariance, samples)
	}
	return graph.Add(layers.Shrink(covariance, leastShrinkage), graph.MulScalar(ops.Eye(covariance), leastPower))
}

func (m Member) covarianceOf(samples signal.Samples) []float64 {
	return m.steadied(signal.PlainCovariance(samples), samples.Columns)
}

func (m Member) covarianceNode(samples *graph.Node) *graph.Node {
	return m.steadiedNode(layers.Covariance(samples), samples.Shape().Dim(2))
}

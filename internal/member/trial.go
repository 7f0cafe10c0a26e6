package member

import (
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
	samples    [][]float64
	covariance []float64
	spectrum   func() signal.Spectrum
}

// NewTrial takes the samples, and their covariance by the set's estimator.
func NewTrial(samples [][]float64, covariance []float64) *Trial {
	return &Trial{samples, covariance, sync.OnceValue(func() signal.Spectrum { return signal.SpectrumOf(samples) })}
}

func (t *Trial) length() int { return len(t.samples[0]) }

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

// steadied returns a sample covariance shrunk, as a new matrix.
func (m Member) steadied(covariance []float64, samples int) []float64 {
	if m.OAS {
		covariance = signal.WithOAS(covariance, samples)
	}
	n, added := matrix.Side(covariance), leastShrinkage*matrix.Power(covariance)+leastPower
	x := floats.ScaleTo(make([]float64, n*n), 1-leastShrinkage, covariance)
	for i := range n {
		x[i*n+i] += added
	}
	return x
}

func (m Member) steadiedNode(covariance *graph.Node, samples int) *graph.Node {
	if m.OAS {
		covariance = signalgraph.WithOAS(covariance, samples)
	}
	return graph.Add(layers.Shrink(covariance, leastShrinkage), graph.MulScalar(ops.Eye(covariance), leastPower))
}

func (m Member) covarianceOf(samples [][]float64) []float64 {
	return m.steadied(signal.Covariance(samples, nil), len(samples[0]))
}

func (m Member) covarianceNode(samples *graph.Node) *graph.Node {
	return m.steadiedNode(layers.Covariance(samples), samples.Shape().Dim(2))
}

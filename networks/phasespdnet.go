package networks

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/layers"
)

// PhaseSPDNet is the network of I. Carrara and others, "Geometric Neural Network based on Phase Space for BCI-EEG decoding", 2024:
//
//	delays → SPDNet
type PhaseSPDNet struct {
	SPDNet
	// Order counts the copies of the signals, and Lag the samples from one to the next.
	Order, Lag int
}

// NewPhaseSPDNet returns the default settings, for so many copies at a lag.
func NewPhaseSPDNet(outputs, order, lag int) PhaseSPDNet {
	return PhaseSPDNet{NewSPDNet(outputs), order, lag}
}

// Build implements Network.
func (n PhaseSPDNet) Build(scope *model.Scope, trials *Node) *Node {
	checkTrials("PhaseSPDNet", trials, 3)
	if n.Order > 1 { // The authors leave out the last Lag samples.
		trials = ops.Span(trials, 2, 0, max(1, trials.Shape().Dim(2)-max(0, n.Lag)))
	}
	return n.SPDNet.Build(scope, layers.Delays(trials, n.Order, n.Lag))
}

func (n PhaseSPDNet) load(s *stateDict) { n.loadUnder("spdnet.", s) }

package member

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// waveform borders the covariance with each channel's first cosine coefficients. One is the channel's mean, and more draw its shape.
var waveform = kind{
	name:    "waveform",
	meaning: "the covariance bordered by each channel's first cosine coefficients",
	variants: func(s Shape) (all []Member) {
		for _, count := range []int{1, 4, 8, 16, 32} {
			if 2*count <= s.Shortest {
				all = append(all, Member{Coefficients: count, OAS: !s.IsShrunk && isScarce(s.Shortest, s.Channels)})
			}
		}
		return all
	},
	sizes: func(m Member, channels int) []int {
		return lists.Either(m.Coefficients > 0, []int{channels + m.Coefficients}, nil)
	},
	matrices: func(m Member, t *Trial) [][]float64 {
		return [][]float64{m.bordered(m.plainOf(t), t.samples)}
	},
	build: func(m Member, t Nodes) []*graph.Node {
		return []*graph.Node{m.borderedNode(m.steadiedNode(t.Covariance, t.length()), t.Samples)}
	},
	describe: func(m Member, a Axes) string {
		if m.Coefficients == 1 {
			return "each channel's mean"
		}
		return "the waveform, " + m.detail(a)
	},
	counterpart:  func(m Member) string { return lists.Either(m.Coefficients == 1, "mean", "evoked") },
	isTimeLocked: func(m Member) bool { return m.Coefficients > 1 },
}

func (m Member) cosines(samples [][]float64) [][]float64 {
	return signal.Cosines(dense.Stack[float64](samples), m.Coefficients).AllRows()
}

func (m Member) bordered(covariance []float64, samples signal.Samples) []float64 {
	return signal.Bordered(covariance, signal.Cosines(samples, m.Coefficients))
}

func (m Member) borderedNode(covariance, samples *graph.Node) *graph.Node {
	return signalgraph.Bordered(covariance, signalgraph.Linear(samples, m.cosines))
}

// detail says how finely the cosines draw a shape. The k-th has k/2 cycles to a trial.
func (m Member) detail(a Axes) string {
	if a.Rate == 0 {
		return fmt.Sprintf("in %d cosines", m.Coefficients)
	}
	return fmt.Sprintf("in %d cosines (up to %.2g Hz)", m.Coefficients, float64(m.Coefficients-1)/2/(a.Window[1]-a.Window[0]))
}

package member

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/layers"
)

// delays is the covariance of copies of the trial, each later than the last, which holds its dynamics.
var delays = kind{
	name:    "delays",
	meaning: "the covariance of time-delayed copies",
	variants: func(s Shape) (all []Member) {
		for _, copies := range []int{2, 4, 8} {
			for _, lag := range []int{1, 2, 4, 8} {
				if lost := (copies - 1) * lag; 2*lost+2 <= s.Shortest { // The delays must leave more than half of a trial.
					all = append(all, Member{Copies: copies, Lag: lag, OAS: isScarce(s.Shortest-lost, copies*s.Channels)})
				}
			}
		}
		return all
	},
	sizes: func(m Member, channels int) []int {
		return lists.Either(min(m.Copies, m.Lag) > 0, []int{m.Copies * channels}, nil)
	},
	matrices: func(m Member, t *Trial) [][]float64 {
		return [][]float64{m.steadied(signal.DelayedCovariance(t.samples, m.Copies, m.Lag), t.length()-(m.Copies-1)*m.Lag)}
	},
	build: func(m Member, t Nodes) []*graph.Node {
		return []*graph.Node{m.covarianceNode(layers.Delays(t.Samples, m.Copies, m.Lag))}
	},
	describe:    func(m Member, _ Axes) string { return fmt.Sprintf("delays (%d copies, lag %d)", m.Copies, m.Lag) },
	counterpart: always("delays"),
}

package member

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// plain is the covariance, which holds each channel's power and what the channels share.
var plain = kind{
	name:        "plain",
	meaning:     "the covariance",
	variants:    func(Shape) []Member { return []Member{{}} },
	sizes:       func(_ Member, channels int) []int { return []int{channels} },
	matrices:    func(m Member, t *Trial) [][]float64 { return [][]float64{m.plainOf(t)} },
	build:       func(m Member, t Nodes) []*graph.Node { return []*graph.Node{m.steadiedNode(t.Covariance, t.length())} },
	describe:    func(Member, Axes) string { return "the covariance" },
	counterpart: always("plain"),
}

// shrunk is the same with OAS. That helps even with many samples, where those are far from independent, as after a narrow filter.
var shrunk = kind{
	name:        "oas",
	meaning:     "the covariance with oracle approximating shrinkage",
	variants:    func(s Shape) []Member { return lists.Either(s.IsShrunk || s.Channels == 1, nil, []Member{{OAS: true}}) },
	sizes:       plain.sizes,
	matrices:    plain.matrices,
	build:       plain.build,
	describe:    func(Member, Axes) string { return "the covariance, shrunk by OAS" },
	counterpart: plain.counterpart,
}

package member

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// parts cuts a trial into consecutive parts, and borders each one's covariance with its mean.
var parts = kind{
	name:    "parts",
	meaning: "the covariance and the mean of each of several consecutive parts",
	variants: func(s Shape) (all []Member) {
		const fewestSamples = 5
		for _, count := range []int{2, 4, 8} {
			if samples := s.Shortest / count; samples >= fewestSamples {
				all = append(all, Member{Parts: count, Coefficients: 1, OAS: isScarce(samples, s.Channels)})
			}
		}
		return all
	},
	sizes: func(m Member, channels int) []int {
		return lists.Either(m.Parts > 0 && m.Coefficients == 1, slices.Repeat([]int{channels + 1}, m.Parts), nil)
	},
	matrices: func(m Member, t *Trial) [][]float64 {
		return eachPart(m, t.length(), func(from, to int) []float64 {
			part := t.samples.Part(0, from, t.samples.Rows, to-from)
			return m.bordered(m.covarianceOf(part), part)
		})
	},
	build: func(m Member, t Nodes) []*graph.Node {
		return eachPart(m, t.length(), func(from, to int) *graph.Node {
			part := ops.Span(t.Samples, 2, from, to)
			return m.borderedNode(m.covarianceNode(part), part)
		})
	},
	describe: func(m Member, _ Axes) string { return fmt.Sprintf("the trial in %d parts", m.Parts) },
	places: func(m Member, a Axes) []string {
		return eachPart(m, m.Parts, func(from, to int) string {
			return a.stretch(float64(from)/float64(m.Parts), float64(to)/float64(m.Parts))
		})
	},
	counterpart:  always("evoked"),
	isTimeLocked: always(true),
}

func eachPart[T any](m Member, samples int, of func(from, to int) T) []T {
	return lists.Map(lists.Range(0, m.Parts), func(part int) T { return of(part*samples/m.Parts, (part+1)*samples/m.Parts) })
}

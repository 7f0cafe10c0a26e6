package member

import (
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// bands is the real cospectrum of one half-octave. The variants go down from the highest frequency that the samples hold.
var bands = kind{
	name:    "bands",
	meaning: "the real cospectrum of a half-octave",
	variants: func(s Shape) (all []Member) {
		const fewestBins = 3
		for high := 0.5; high*(1-1/math.Sqrt2)*float64(s.Shortest) >= fewestBins; high /= math.Sqrt2 {
			all = append(all, Member{Bands: []signal.Band{{high / math.Sqrt2, high}}})
		}
		slices.Reverse(all)
		return all
	},
	sizes: func(m Member, channels int) []int {
		return lists.Either(len(m.Bands) > 0, slices.Repeat([]int{channels}, len(m.Bands)), nil)
	},
	matrices:    func(m Member, t *Trial) [][]float64 { return lists.Map(m.Bands, t.spectrum().Cospectrum) },
	build:       func(m Member, t Nodes) []*graph.Node { return signalgraph.Cospectra(t.Samples, m.Bands) },
	describe:    func(m Member, a Axes) string { return "the band " + a.band(m.Bands[0]) },
	counterpart: always("bands"),
}

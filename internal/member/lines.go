package member

import (
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// lines has the cospectra of many narrow bands that overlap by half, for flicker and for rhythms that a half-octave would blur.
// They cover the lower half of the spectrum. Most hold only noise, so the labels weigh them.
var lines = kind{
	name:    "lines",
	meaning: "the real cospectra of narrow bands, weighted by their marginal likelihood",
	variants: func(s Shape) []Member {
		// With more channels a few bins tell too little of a matrix, and with fewer bins the half-octaves are as narrow.
		const mostChannels, fewestBins, mostLines = 16, 100, 96
		bins := s.Shortest / 2
		if s.Channels > mostChannels || bins < fewestBins {
			return nil
		}
		var m Member
		step := max(signal.NarrowestBand/2, (bins/2+mostLines-1)/mostLines)
		for from := 1; from+2*step <= bins/2; from += step {
			m.Bands = append(m.Bands, signal.Band{float64(from) / float64(s.Shortest), float64(from+2*step) / float64(s.Shortest)})
		}
		return []Member{m}
	},
	sizes:       bands.sizes,
	matrices:    bands.matrices,
	build:       bands.build,
	describe:    func(Member, Axes) string { return "narrow bands" },
	places:      func(m Member, a Axes) []string { return lists.Map(m.Bands, a.band) },
	counterpart: bands.counterpart,
	weighs:      true,
}

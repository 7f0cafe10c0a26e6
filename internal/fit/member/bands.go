package member

import (
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// bands is the real cospectrum of one half-octave. The variants go down from the highest frequency that the samples hold, and the
// lowest takes all that is left.
var bands = kind{
	name:          "bands",
	meaning:       "the real cospectrum of a half-octave",
	fewestSamples: 8,
	variants: func(s *Sample) (all []Member) {
		const fewestBins = 6 // below an edge
		bin := 1 / float64(s.Shortest)
		for high, low := 0.5, 0.0; low != bin; high = low {
			if low = high / math.Sqrt2; low < fewestBins*bin {
				low = bin
			}
			// A filter only weakens what lies outside its band, and a tangent vector would not mind that.
			if band := (signal.Band{low, high}).Within(s.Pass); band[1]-band[0] >= min(2*bin, s.Pass.Width()/2) {
				steps, _ := s.reduced(&Step{Op: Fourier, Band: band}, largestMatrix)
				all = append(all, Member{Bands: []signal.Band{band}, Matrices: []Steps{steps.then(cospectrum()...)}})
			}
		}
		slices.Reverse(all)
		return all
	},
	describe:    func(m Member, a Axes) string { return "the band " + a.band(m.Bands[0]) },
	counterpart: "bands",
}

// cospectrum returns the steps that make one of Fourier coefficients.
func cospectrum() Steps {
	const priorColumns = 0.02 // It keeps a band of fewer numbers than channels regular, and no more.
	return Steps{{Op: Moment, Value: priorColumns}, {Op: Lift, Value: leastPower}}
}

package member

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// lines has the cospectra of the few narrow bands in which the classes differ most, for flicker and for rhythms that a half-octave would
// blur. Each band takes its own principal components, so there may be any number of channels.
var lines = kind{
	name:          "lines",
	meaning:       "the real cospectra of the narrow bands in which the classes differ most",
	embedding:     "bands",
	fewestSamples: 32,
	variants:      func(*Sample) []Member { return []Member{{}} },
	learn:         learnLines,
	describe:      named("narrow bands"),
	places:        func(m Member, a Axes) []string { return lists.Map(m.Bands, a.band) },
	counterpart:   "bands",
}

// lineComponents is about as many as the few bins of a narrow band can fill.
const lineComponents = 8

// A narrowBand is one that may be chosen.
type narrowBand struct {
	band   signal.Band
	source Steps
	// features has a row for each of the sample's trials, which stands in for its tangent vector: the logarithm of each component's power,
	// and the components' coherences.
	features dense.Matrix[float64]
}

// findNarrowBands covers the pass band with bands that overlap by half.
func (s *Sample) findNarrowBands() (all []narrowBand) {
	const fewestBins, mostWidths = 4, 96 // Under the taper a line spreads over three bins. A long trial gets wider bands, and no more.
	pass, bin := signal.Band{0, 0.5}.Within(s.Pass), 1/float64(s.Shortest)
	width := min(max(fewestBins, math.Floor(pass.Width()/bin/mostWidths))*bin, pass.Width())
	for low := min(max(pass[0], bin), pass[1]-width); low+width < pass[1]+bin/2; low += max(width, bin) / 2 {
		all = append(all, narrowBand{band: signal.Band{low, low + width}})
	}
	s.findComponents(all)
	for row, t := range s.Trials {
		spectrum := t.spectrum()
		for i := range all {
			all[i].measure(spectrum.In(all[i].band), row, len(s.Trials))
		}
	}
	return all
}

// findComponents gives each band its source.
func (s *Sample) findComponents(all []narrowBand) {
	const mostNumbers = 1 << 22 // in the spectra that are held at once
	count := min(4*enoughTrials, max(enoughTrials, mostNumbers/(s.Channels*s.Usual)))
	var spectra []signal.Spectrum
	if s.Channels > 1 {
		spectra = lists.Map(lists.Pick(s.Trials, s.few(count)), func(t *Trial) signal.Spectrum { return t.spectrum() })
	}
	joined := make([][]float64, s.Channels)
	for i := range all {
		if all[i].source = (Steps{{Op: Fourier, Band: all[i].band}}); spectra == nil {
			continue
		}
		for channel := range joined {
			joined[channel] = joined[channel][:0]
			for _, spectrum := range spectra {
				joined[channel] = append(joined[channel], spectrum.In(all[i].band).Row(channel)...)
			}
		}
		_, vectors := eigen(signal.SecondMoment(joined, 1, nil))
		all[i].source = all[i].source.then(&Step{Op: Mix, Matrix: vectors[:min(lineComponents, s.Channels)]})
	}
}

// measure sets the features of a row from its Fourier coefficients.
func (b *narrowBand) measure(z signal.Samples, row, rows int) {
	if len(b.source) > 1 {
		mixing := b.source[1].mixing()
		mixed, giveBack := dense.Borrow[float64](mixing.Rows, z.Columns)
		defer giveBack()
		z = mixed.SetProduct(mixing, z)
	}
	if row == 0 {
		b.features = dense.Zeros[float64](rows, z.Rows*(z.Rows+1)/2)
	}
	var scales [lineComponents]float64
	features := b.features.Row(row)[:0]
	for i := range z.Rows {
		power := floats.Dot(z.Row(i), z.Row(i)) + leastPower
		features, scales[i] = append(features, math.Log(power/float64(z.Columns))), 1/math.Sqrt(power)
		for j := range i {
			features = append(features, floats.Dot(z.Row(i), z.Row(j))*scales[i]*scales[j])
		}
	}
}

// separations says how well the band tells each class from the others. It sums the fourth powers of the features' t statistics, so
// that one clear feature outweighs many that differ by chance.
func (b narrowBand) separations(classes [][]int) []float64 {
	features := b.features.AllRows()
	means := lists.Map(classes, func(rows []int) []float64 { return matrix.Average(lists.Pick(features, rows)) })
	overall, variances := pooled(means, classes), make([]float64, b.features.Columns)
	for _, row := range slices.Concat(classes...) {
		for k, value := range features[row] {
			variances[k] += (value - overall[k]) * (value - overall[k])
		}
	}
	scores := make([]float64, len(classes))
	for class, departure := range departures(means, classes) {
		for k, gap := range departure {
			squared := gap * gap / cmp.Or(variances[k], 1)
			scores[class] += squared * squared
		}
	}
	return scores
}

// learnLines lets the classes take turns to pick their best band, the clearest first. Otherwise one strong response would fill every
// place with its neighbours and harmonics.
func learnLines(m Member, s *Sample, classes [][]int) Member {
	const count = 8 // Each class needs a line, and harmonics and neighbours help. More would mostly add noise.
	all := s.narrowBands()
	scores := lists.Map(all, func(b narrowBand) []float64 { return b.separations(classes) })
	clearest := lists.Map(lists.Range(0, len(classes)), func(class int) float64 { return slices.Max(lists.Column(scores, class)) })
	turns := lists.Range(0, len(classes))
	slices.SortStableFunc(turns, func(a, b int) int { return cmp.Compare(clearest[b], clearest[a]) })
	var chosen []int
	for turn := range min(count, (len(all)+1)/2) {
		free := lists.Without(len(all), chosen)
		chosen = append(chosen, free[floats.MaxIdx(lists.Column(lists.Pick(scores, free), turns[turn%len(turns)]))])
	}
	slices.Sort(chosen)
	m.Bands = lists.Map(lists.Pick(all, chosen), func(b narrowBand) signal.Band { return b.band })
	m.Matrices = lists.Map(lists.Pick(all, chosen), func(b narrowBand) Steps { return b.source.then(cospectrum()...) })
	return m
}

package signal

// Finding the bands that tell classes apart, with no need of a sampling rate.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// NarrowestBand is in Fourier bins.
const NarrowestBand = 4

// A BandSearch compares bands that are 4, 8, 16… bins wide and overlap by half.
type BandSearch struct {
	Bands   []Band
	spectra []Spectrum
	classes [][]int // the trials of each
	// cells has, for each class and each half of a narrowest band, the sum of its trials' cospectra.
	cells [][][]float64
	cell  float64 // its width
}

// NewBandSearch takes the spectra of trials, which it scales in place, and the trials of each of two or more classes.
func NewBandSearch(spectra []Spectrum, classes [][]int) *BandSearch {
	const mostCells = 256
	bins := slices.Min(lists.Map(spectra, func(s Spectrum) int { return s.length })) / 2
	cellBins := max(NarrowestBand/2, (bins+mostCells-1)/mostCells)
	cells := bins / cellBins
	s := &BandSearch{spectra: spectra, classes: classes, cell: float64(cellBins) / float64(2*bins)}
	for width := 2; width <= max(2, cells/4); width *= 2 {
		for from := 0; from+width <= cells; from += width / 2 {
			s.Bands = append(s.Bands, Band{float64(from) * s.cell, float64(from+width) * s.cell})
		}
	}
	for _, spectrum := range spectra { // every trial gets the same power, so that no artefact decides
		scale := 1 / math.Sqrt(meanSquare(spectrum.parts))
		for _, channel := range spectrum.parts {
			floats.Scale(scale, channel)
		}
	}
	s.cells = lists.Map(classes, func(trials []int) [][]float64 {
		return lists.Map(lists.Range(0, cells), func(cell int) []float64 { return s.sumInCell(trials, cell) })
	})
	return s
}

// joined sets the trials' parts within a band side by side.
func (s *BandSearch) joined(trials []int, b Band) [][]float64 {
	z := make([][]float64, len(s.spectra[0].parts))
	for _, trial := range trials {
		for i, parts := range s.spectra[trial].within(b) {
			z[i] = append(z[i], parts...)
		}
	}
	return z
}

func (s *BandSearch) sumInCell(trials []int, cell int) []float64 {
	return SecondMoment(s.joined(trials, Band{float64(cell) * s.cell, float64(cell+1) * s.cell}), 1, nil)
}

// Scores says, for each class, how well a band tells it from the others: the squared t statistic of the log-power of the
// spatial filter in which its power differs most. Many goroutines may call it at once.
func (s *BandSearch) Scores(b Band) []float64 {
	scores := make([]float64, len(s.classes))
	rho := bandShrinkage(len(s.spectra[0].parts), len(s.spectra[0].within(b)[0]))
	filters := s.filters(b, rho)
	if filters == nil {
		return scores
	}
	logPowers := lists.Map(s.spectra, func(spectrum Spectrum) []float64 {
		z := spectrum.within(b)
		floor, source := rho*meanSquare(z), make([]float64, len(z[0]))
		return lists.Map(filters, func(filter []float64) float64 {
			mix(source, z, filter)
			return math.Log(floats.Dot(source, source)/float64(len(source)) + floor)
		})
	})
	for class := range scores {
		if t2 := s.squaredT(lists.Column(logPowers, class), class); t2 > 0 { // and so not NaN
			scores[class] = t2
		}
	}
	return scores
}

// mix sets a source to the channels' weighted sum.
func mix(source []float64, channels [][]float64, weights []float64) {
	clear(source)
	for i, channel := range channels {
		floats.AddScaled(source, weights[i], channel)
	}
}

// filters returns, for each class with the mean cospectrum C, the leading eigenvector of A⁻¹(C − A), where A is that of all.
// It is nil for a band with no power.
func (s *BandSearch) filters(b Band, rho float64) [][]float64 {
	n, all := len(s.spectra[0].parts), len(slices.Concat(s.classes...))
	overall, means := mat.NewSymDense(n, nil), make([]*mat.SymDense, len(s.classes))
	for class, cells := range s.cells {
		sum := make([]float64, n*n)
		for _, cell := range cells[int(math.Round(b[0]/s.cell)):int(math.Round(b[1]/s.cell))] {
			floats.Add(sum, cell)
		}
		floats.AddScaled(overall.RawSymmetric().Data, 1/float64(all), sum)
		means[class] = mat.NewSymDense(n, floats.ScaleTo(sum, 1/float64(len(s.classes[class])), sum))
	}
	for _, mean := range means {
		floats.Sub(mean.RawSymmetric().Data, overall.RawSymmetric().Data)
	}
	added := rho * overall.Trace() / float64(n)
	for i := range n {
		overall.SetSym(i, i, overall.At(i, i)+added)
	}
	var factor mat.Cholesky
	if !factor.Factorize(overall) {
		return nil
	}
	return lists.Map(means, func(difference *mat.SymDense) []float64 { return leadingFilter(&factor, difference) })
}

// leadingFilter iterates u ← A⁻¹ D u, which is quick where one source stands out, and it matters nowhere else.
func leadingFilter(a *mat.Cholesky, d *mat.SymDense) []float64 {
	const iterations = 12
	n := d.SymmetricDim()
	u, product := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		u.SetVec(i, math.Sin(float64(1+i*i))) // any start that favours no montage
	}
	for range iterations {
		product.MulVec(d, u)
		_ = a.SolveVecTo(u, product) // its error only warns of a large condition number
		u.ScaleVec(1/u.Norm(2), u)
	}
	return u.RawVector().Data
}

// squaredT compares one class's values with the rest, by the variance within classes.
func (s *BandSearch) squaredT(values []float64, class int) float64 {
	var total, deviations, count float64
	for _, trials := range s.classes {
		mean, variance := stat.PopMeanVariance(lists.Pick(values, trials), nil)
		size := float64(len(trials))
		total, deviations, count = total+size*mean, deviations+size*variance, count+size
	}
	own := float64(len(s.classes[class]))
	gap := stat.Mean(lists.Pick(values, s.classes[class]), nil) - total/count
	return own * count / (count - own) * gap * gap / (deviations / count)
}

// Choose takes the Scores of every band, and returns up to count that do not overlap. The classes take turns, the clearest
// first, so that one strong response does not fill every place with its harmonics.
func (s *BandSearch) Choose(scores [][]float64, count int) (chosen []Band) {
	clearest := func(class int) float64 { return slices.Max(lists.Column(scores, class)) }
	turns := lists.Range(0, len(s.classes))
	slices.SortStableFunc(turns, func(a, b int) int { return cmp.Compare(clearest(b), clearest(a)) })
	for turn := range count {
		free := lists.Where(len(s.Bands), func(i int) bool { return !slices.ContainsFunc(chosen, s.Bands[i].Overlaps) })
		if free == nil {
			break
		}
		best := floats.MaxIdx(lists.Column(lists.Pick(scores, free), turns[turn%len(turns)]))
		chosen = append(chosen, s.Bands[free[best]])
	}
	return chosen
}

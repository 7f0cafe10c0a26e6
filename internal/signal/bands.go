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
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// NarrowestBand is in Fourier bins.
const NarrowestBand = 4

// A BandSearch compares bands that are 4, 8, 16… bins wide and overlap by half.
type BandSearch struct {
	Bands []Band
	// classes has each one's trials, by their place in a cell.
	classes [][]int
	cells   []cell
	step    float64 // the width of a cell
}

// A cell is half of a narrowest band, with all trials' parts in it side by side.
type cell struct {
	parts [][]float64 // of each channel
	ends  []int       // of each trial's
	// powers has the sum of each trial's squares, and sums that of each class's cospectra.
	powers []float64
	sums   [][]float64
}

// NewBandSearch takes the spectra of the trials of each of two or more classes.
func NewBandSearch(classes [][]Spectrum) *BandSearch {
	const mostCells = 256
	spectra := slices.Concat(classes...)
	bins := slices.Min(lists.Map(spectra, func(s Spectrum) int { return s.length })) / 2
	cellBins := max(NarrowestBand/2, (bins+mostCells-1)/mostCells)
	s := &BandSearch{cells: make([]cell, bins/cellBins), step: float64(cellBins) / float64(2*bins)}
	for width := 2; width <= max(2, len(s.cells)/4); width *= 2 {
		for from := 0; from+width <= len(s.cells); from += width / 2 {
			s.Bands = append(s.Bands, s.band(from, from+width))
		}
	}
	first := 0
	for _, class := range classes {
		s.classes, first = append(s.classes, lists.Range(first, first+len(class))), first+len(class)
	}
	// Every trial gets the same power, so that no artefact decides.
	scales := lists.Map(spectra, func(spectrum Spectrum) float64 { return 1 / math.Sqrt(meanSquare(spectrum.parts.AllRows())) })
	for i := range s.cells {
		s.cells[i] = s.newCell(spectra, scales, s.band(i, i+1))
	}
	return s
}

func (s *BandSearch) band(from, to int) Band {
	return Band{float64(from) * s.step, float64(to) * s.step}
}

func (s *BandSearch) newCell(spectra []Spectrum, scales []float64, b Band) (c cell) {
	c.ends = []int{0}
	for _, spectrum := range spectra {
		from, to := spectrum.span(b)
		c.ends = append(c.ends, c.ends[len(c.ends)-1]+to-from)
	}
	c.powers = make([]float64, len(spectra))
	for channel := range spectra[0].parts.Rows {
		parts := make([]float64, 0, c.ends[len(spectra)])
		for trial, spectrum := range spectra {
			from, to := spectrum.span(b)
			for _, part := range spectrum.parts.Row(channel)[from:to] {
				parts = append(parts, scales[trial]*part)
			}
		}
		c.parts = append(c.parts, parts)
		c.addSquares(c.powers, parts)
	}
	c.sums = lists.Map(s.classes, func(trials []int) []float64 {
		from, to := c.ends[trials[0]], c.ends[trials[0]+len(trials)]
		return SecondMoment(lists.Map(c.parts, func(parts []float64) []float64 { return parts[from:to] }), 1, nil)
	})
	return c
}

// addSquares adds to each trial's total those of its parts.
func (c cell) addSquares(totals, parts []float64) {
	for trial := range totals {
		for _, part := range parts[c.ends[trial]:c.ends[trial+1]] {
			totals[trial] += part * part
		}
	}
}

// Scores says, for each class, how well a band tells it from the others: the squared t statistic of the log-power of the
// spatial filter in which its power differs most. Many goroutines may call it at once.
func (s *BandSearch) Scores(b Band) []float64 {
	cells := s.cells[int(math.Round(b[0]/s.step)):int(math.Round(b[1]/s.step))]
	n, trials := len(cells[0].parts), len(cells[0].powers)
	rho := BandShrinkage(n, len(cells)*cells[0].ends[1])
	filters := s.filters(cells, rho)
	powers := lists.Map(filters, func([]float64) []float64 { return make([]float64, trials) })
	for _, c := range cells {
		source := make([]float64, c.ends[trials])
		for class, filter := range filters {
			matrix.CombineTo(source, c.parts, filter)
			c.addSquares(powers[class], source)
			floats.AddScaled(powers[class], rho/float64(n), c.powers)
		}
	}
	scores := make([]float64, len(s.classes))
	for class := range filters {
		if t2 := s.squaredT(lists.Map(powers[class], math.Log), class); t2 > 0 { // and so not NaN
			scores[class] = t2
		}
	}
	return scores
}

// filters returns, for each class with the mean cospectrum C, the leading eigenvector of A⁻¹(C − A), where A is that of all.
// It is nil for a band with no power.
func (s *BandSearch) filters(cells []cell, rho float64) [][]float64 {
	n, all := len(cells[0].parts), len(cells[0].powers)
	overall, means := mat.NewSymDense(n, nil), make([]*mat.SymDense, len(s.classes))
	for class := range s.classes {
		sum := make([]float64, n*n)
		for _, c := range cells {
			floats.Add(sum, c.sums[class])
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
	var inverse mat.SymDense
	if !factor.Factorize(overall) || factor.InverseTo(&inverse) != nil {
		return nil
	}
	return lists.Map(means, func(difference *mat.SymDense) []float64 { return leadingFilter(&inverse, difference) })
}

// leadingFilter iterates u ← A⁻¹ D u, which is quick where one source stands out, and it matters nowhere else.
func leadingFilter(inverse, d *mat.SymDense) []float64 {
	const iterations = 8
	n := d.SymmetricDim()
	u, product := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		u.SetVec(i, math.Sin(float64(1+i*i))) // any start that favours no montage
	}
	for range iterations {
		product.MulVec(d, u)
		u.MulVec(inverse, product)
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

package member

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// evoked is a fine waveform of the few sources in which the classes' mean trials differ most, as for a P300 or a coded flicker.
var evoked = kind{
	name:          Evoked,
	meaning:       "the waveform under the spatial filters in which the classes' mean trials differ most",
	fewestSamples: 8,
	variants: func(s *Sample) []Member {
		count := min(s.Shortest/2, len(s.cosinesInPass(s.Shortest)))
		all := []Member{{Variant: xdawn}, {Coefficients: min(count, mostSlowest)}, {Variant: picked, Coefficients: min(count, mostPicked)}}
		if s.grid() == 0 { // Trials of unequal lengths have no mean trial, and only their slowest cosines are alike.
			return all[1:2]
		}
		return all
	},
	// Beside the other variants xDAWN adds nothing, and takes as long as they both do.
	isOnlyByName: func(m Member, _ Shape) bool { return m.Variant == xdawn },
	learn: func(m Member, s *Sample, classes [][]int) Member {
		switch m.Variant {
		case xdawn:
			m.Matrices = []Steps{learnXdawn(s, classes)}
		case picked:
			m.Shared, m.Matrices = learnPicked(s, classes, m.Coefficients)
		default:
			m.Shared, m.Matrices = learnSlowest(s, classes, m.Coefficients)
		}
		return m
	},
	describe: func(m Member, _ Axes) string {
		return "the evoked response" + map[string]string{xdawn: ", by xDAWN", picked: ", in its clearest cosines", slope: "'s slope"}[m.Variant]
	},
	counterpart:  Evoked,
	isTimeLocked: true,
}

// The variants, besides that of the slowest cosines. Only older files have the slope.
const xdawn, picked, slope = "xdawn", "picked", "slope"

const (
	// evokedSources hold most of a response. Further ones are mostly noise.
	evokedSources = 2
	// mostSlowest cosines draw any slow wave. Of the picked ones there are more, since the fewer are picked, the more of them are luck.
	mostSlowest, mostPicked = 64, 128
)

// meanTrials returns each class's mean of the Z that some steps make, in one piece.
func (s *Sample) meanTrials(steps Steps, classes [][]int) [][]float64 {
	return lists.Map(classes, func(rows []int) []float64 {
		return s.meanOf(rows, func(h *onHost) []float64 {
			h.run(steps)
			return h.z.Data
		})
	})
}

// noise returns the whitener of the trials' mean covariance.
func (s *Sample) noise(classes [][]int) linalg.Matrix[float64] {
	return whitener(s.meanOf(slices.Concat(classes...), (*onHost).matrix))
}

// whitened takes signals that are listed by rows.
func whitened(white linalg.Matrix[float64], signals [][]float64) []linalg.Matrix[float64] {
	return lists.Map(signals, func(z []float64) linalg.Matrix[float64] {
		return linalg.Product(white, linalg.Of(z, white.Columns, len(z)/white.Columns))
	})
}

// learnSlowest borders the covariance of two sources with their first cosines.
func learnSlowest(s *Sample, classes [][]int, count int) (shared Steps, matrices []Steps) {
	cosines := &Step{Op: Cosines, Numbers: s.cosinesInPass(s.Shortest)[:count], Samples: s.grid()}
	white := s.noise(classes)
	filters := leadingFilters(white, whitened(white, departures(s.meanTrials(Steps{{Op: Centred}, cosines}, classes), classes)), evokedSources)
	return Steps{{Op: Centred}, {Op: Mix, Matrix: filters}}.then(covariance(len(filters), s.Shortest)...).then(cosines), borders(count)
}

// borders returns the steps of several matrices, each bordered by some of so many columns. One matrix with them all would take several
// times as long, and do no better.
func borders(columns int) []Steps {
	const toAMatrix = 32
	count := (columns + toAMatrix - 1) / toAMatrix
	return lists.Map(lists.Range(0, count), func(i int) Steps { return Steps{{Op: Part, Index: i, Count: count}, {Op: Border}} })
}

// learnXdawn stacks each class's mean trial on the trial, both under that class's xDAWN filters (Rivet, Souloumiac, Attina and Gibert,
// 2009). This is the matrix that pyRiemann's XdawnCovariances makes.
func learnXdawn(s *Sample, classes [][]int) Steps {
	const mostFilters, mostToAClass = 16, 4 // So it heeds only the 16 largest classes.
	white := s.noise(classes)
	classes = slices.SortedStableFunc(slices.Values(classes), func(a, b []int) int { return len(b) - len(a) })
	classes = classes[:min(len(classes), mostFilters)]
	var filters, responses [][]float64
	for _, mean := range s.meanTrials(Steps{{Op: Centred}}, classes) {
		own := leadingFilters(white, whitened(white, [][]float64{mean}), min(mostToAClass, mostFilters/len(classes)))
		filters = append(filters, own...)
		responses = append(responses, linalg.Product(linalg.Stack[float64](own), linalg.Of(mean, s.Channels, s.Shortest)).AllRows()...)
	}
	return Steps{{Op: Centred}, {Op: Mix, Matrix: filters}, {Op: Prepend, Matrix: responses}, {Op: Covariance}}.then(regularised(true)...)
}

// whitenedCosines are all the cosines in the pass band, each weighted to the same power. A spectrum that falls would otherwise let slow
// drifts choose the filters for a fast response.
type whitenedCosines struct {
	grid    int
	numbers []int
	weights []float64
	// white whitens the channels of the weighted coefficients.
	white linalg.Matrix[float64]
}

// of returns the weighted coefficients of a signal.
func (w *whitenedCosines) of(z signal.Samples) signal.Samples {
	all, kept := signal.AllCosines(z), linalg.Zeros[float64](z.Rows, len(w.numbers))
	for i := range z.Rows {
		floats.MulTo(kept.Row(i), all.Row(i)[w.numbers[0]:][:len(w.numbers)], w.weights)
	}
	return kept
}

func (s *Sample) findWhitenedCosines() *whitenedCosines {
	const (
		neighbours = 4  // on either side, over which the spectrum is smoothed, so that a response does not whiten itself away
		toAChannel = 50 // coefficients give a covariance whose inverse is good to a few per cent
	)
	w := &whitenedCosines{grid: signal.FastLength(s.Shortest)}
	w.numbers = s.cosinesInPass(w.grid)
	w.weights = slices.Repeat([]float64{1}, len(w.numbers))
	rows := s.few(max(enoughTrials, toAChannel*s.Channels/len(w.numbers)))
	powers := s.meanOf(rows, func(h *onHost) []float64 {
		own := make([]float64, len(w.numbers))
		for _, channel := range w.of(h.trial.centred()).AllRows() {
			for k, coefficient := range channel {
				own[k] += coefficient * coefficient / float64(s.Channels)
			}
		}
		return own
	})
	least := leastShrinkage*floats.Sum(powers)/float64(len(powers)) + leastPower*leastPower
	for k := range w.weights {
		near := powers[max(0, k-neighbours):min(len(powers), k+neighbours+1)]
		w.weights[k] = 1 / math.Sqrt(floats.Sum(near)/float64(len(near))+least)
	}
	c := s.meanOf(rows, func(h *onHost) []float64 { return linalg.Gram(w.of(h.trial.centred())).Data })
	w.white = whitener(floats.ScaleTo(c, 1/float64(len(w.numbers)), c))
	return w
}

// learnPicked keeps the whitened cosines in which the classes differ most, wherever in the spectrum they lie.
func learnPicked(s *Sample, classes [][]int, count int) (shared Steps, matrices []Steps) {
	// A border that is much smaller leaves the matrix to each trial's loudness, and one that is much larger bends the logarithm.
	const borderScale = 0.25
	w := s.whitenedCosines()
	effects := lists.Map(departures(s.meanTrials(Steps{{Op: Centred}}, classes), classes), func(mean []float64) []float64 {
		return w.of(linalg.Of(mean, s.Channels, s.Shortest)).Data
	})
	filters, gaps := leadingFilters(w.white, whitened(w.white, effects), evokedSources), make([]float64, len(w.numbers))
	for _, effect := range effects {
		for _, source := range signal.Filtered(linalg.Of(effect, s.Channels, len(gaps)).AllRows(), filters) {
			floats.Add(gaps, floats.MulTo(source, source, source))
		}
	}
	order := lists.Range(0, len(gaps))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(gaps[b], gaps[a]) })
	order = order[:min(count, len(order))]
	cosines := &Step{Op: Cosines, Numbers: lists.Pick(w.numbers, order), Weights: lists.Pick(w.weights, order), Samples: w.grid}
	smaller := &Step{Op: Mix, Matrix: diagonal(slices.Repeat([]float64{borderScale}, len(filters)))}
	shared = Steps{{Op: Centred}, {Op: Mix, Matrix: filters}, cosines, {Op: Moment}}.then(regularised(false)...)
	return shared.then(smaller), borders(len(order))
}

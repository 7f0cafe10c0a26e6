package member

// What the kinds know of the training trials, and the steps that several of them share.

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
)

// A Shape is what all the trials of a set are like.
type Shape struct {
	Channels int
	// Shortest, Usual and Longest are in samples. Usual is the median.
	Shortest, Usual, Longest int
	// IsShrunk says that the set's estimator shrinks its covariances already.
	IsShrunk bool
	// Pass is the band that the trials were filtered to, or zero.
	Pass signal.Band
}

// A Sample is some training trials, from which members take their settings. Many goroutines may use it at once.
type Sample struct {
	Shape
	Trials []*Trial

	// What several members or folds need is found once.
	powers          func() []float64
	components      func() ([]float64, [][]float64)
	spreads         func() []float64
	narrowBands     func() []narrowBand
	whitenedCosines func() *whitenedCosines
}

// NewSample takes some of the trials of a set that has the given shape.
func NewSample(shape Shape, trials []*Trial) *Sample {
	s := &Sample{Shape: shape, Trials: trials}
	s.powers = sync.OnceValue(func() []float64 {
		return lists.Map(trials, func(t *Trial) float64 { return linalg.MeanDiagonal(t.covariance()) })
	})
	s.components = sync.OnceValues(func() ([]float64, [][]float64) { return eigen(s.meanOf(s.few(enoughTrials), (*onHost).matrix)) })
	s.spreads, s.narrowBands = sync.OnceValue(s.findSpreads), sync.OnceValue(s.findNarrowBands)
	s.whitenedCosines = sync.OnceValue(s.findWhitenedCosines)
	return s
}

const (
	// largestMatrix bounds the rows that a member makes of the channels, as the time grows with their cube. Beyond it, a member takes the
	// channels' principal components.
	largestMatrix = 64
	// enoughTrials give a mean covariance or a mean spectrum.
	enoughTrials = 64
	// leastShrinkage keeps a matrix regular after an average reference, or where channels repeat each other.
	leastShrinkage = 1e-3
	// leastPower is added to each channel, which has a power of 1 on average, since a part of a trial may be wholly flat.
	leastPower = 1e-6
)

// few lists at most count of the trials.
func (s *Sample) few(count int) []int { return lists.Sample(len(s.Trials), count, 0) }

// meanOf averages something of some trials. One that is louder than most counts for less, by the inverse of its power, or a few blinks
// would outweigh the rest.
func (s *Sample) meanOf(rows []int, of func(h *onHost) []float64) (mean []float64) {
	for i, weight := range signal.QuietWeights(lists.Pick(s.powers(), rows)) {
		s.Trials[rows[i]].start(func(h *onHost) {
			own := of(h)
			if mean == nil {
				mean = make([]float64, len(own))
			}
			floats.AddScaled(mean, weight, own)
		})
	}
	return mean
}

// grid is the Samples of a step that is locked to time. Trials of unequal lengths have none in common, so the step stretches.
func (s *Sample) grid() int { return lists.Either(s.Shortest == s.Longest, s.Shortest, 0) }

// hasOffsets reports whether members may see them. A high-pass leaves only what its own start has added.
func (s *Sample) hasOffsets() bool { return s.Pass[0] == 0 }

// reduced returns the steps that take a source to at most so many principal components, and how many rows that leaves. It also leaves
// out the directions in which no trial has anything, if those are many, as they are after MEG's signal space separation.
func (s *Sample) reduced(source *Step, most int) (_ Steps, rows int) {
	values, vectors := s.components()
	rank := lists.Count(values, func(value float64) bool { return value > 2*values[len(values)-1] })
	// Shrinkage has given all the empty directions one eigenvalue, which real ones never share.
	if empty := values[min(rank, len(values)-1):]; rank == 0 || 4*len(empty) < len(values) || empty[0] > 1.01*empty[len(empty)-1] ||
		empty[0] > 2*leastShrinkage*floats.Sum(values)/float64(len(values)) {
		rank = s.Channels
	}
	if rows = min(most, rank); rows == s.Channels {
		return Steps{source}, rows
	}
	return Steps{source, {Op: Mix, Matrix: vectors[:rows]}}, rows
}

// withOffsets is reduced for the trial with its offsets. Each channel is scaled by its spread over all the trials.
func (s *Sample) withOffsets(most int) (_ Steps, rows int) {
	steps, rows := s.reduced(&Step{Op: Offsets}, most)
	scaling := diagonal(lists.Map(s.spreads(), func(spread float64) float64 { return 1 / spread }))
	return slices.Insert(steps, 1, &Step{Op: Mix, Matrix: scaling}), rows
}

func (s *Sample) findSpreads() []float64 {
	const enough = 4 * enoughTrials // A trial gives only one offset.
	rows, powers := s.few(enough), slices.Repeat([]float64{leastPower}, s.Channels)
	for _, t := range lists.Pick(s.Trials, rows) {
		t.start(func(h *onHost) {
			for i, channel := range h.trial.offsets().AllRows() {
				powers[i] += floats.Dot(channel, channel) / float64(len(channel)*len(rows))
			}
		})
	}
	return lists.Map(powers, math.Sqrt)
}

func diagonal(entries []float64) [][]float64 {
	d := linalg.Zeros[float64](len(entries), len(entries))
	for i, entry := range entries {
		d.Row(i)[i] = entry
	}
	return d.AllRows()
}

// regularised returns the steps that keep X positive definite.
func regularised(withOAS bool) Steps {
	return lists.Either(withOAS, Steps{{Op: OAS}}, nil).then(&Step{Op: Shrink, Value: leastShrinkage}, &Step{Op: Lift, Value: leastPower})
}

// covariance returns the steps that make a regular covariance of a Z with that shape. With few samples for its rows, it needs OAS.
func covariance(rows, samples int) Steps {
	return Steps{{Op: Covariance}}.then(regularised(samples <= 2*rows)...)
}

// borderedByMean returns the steps that border X with the mean of Z.
func borderedByMean() Steps { return Steps{{Op: Cosines, Numbers: []int{0}}, {Op: Border}} }

// cosinesInPass lists the numbers of the cosines on a grid that the pass band lets through, less the constant one.
func (s *Sample) cosinesInPass(grid int) []int {
	return lists.Keep(lists.Range(1, grid), func(k int) bool { return s.Pass.Passes(k, grid) })
}

// eigen returns the eigenvalues of a covariance, falling, and their vectors. Those of one that is not finite are the identity's.
func eigen(x []float64) (values []float64, vectors [][]float64) {
	values, vectors, err := linalg.Decompose(x)
	if err != nil {
		values = slices.Repeat([]float64{1}, linalg.Side(x))
		return values, diagonal(values)
	}
	slices.Reverse(values)
	slices.Reverse(vectors)
	return values, vectors
}

// whitener returns W such that W C Wᵀ = I. It leaves out the directions in which C has only what shrinkage put there.
func whitener(c []float64) linalg.Matrix[float64] {
	values, vectors := eigen(c)
	floor := 2 * leastShrinkage * linalg.MeanDiagonal(c)
	kept := max(1, lists.Count(values, func(value float64) bool { return value > floor }))
	for i, vector := range vectors[:kept] {
		floats.Scale(1/math.Sqrt(cmp.Or(values[i], 1)), vector)
	}
	return linalg.Stack[float64](vectors[:kept])
}

// leadingFilters returns up to count spatial filters that pass most of some whitened effects, each of which has a row for each of the
// whitener's. These are the leading generalised eigenvectors of the effects' scatter against the covariance. Each source has power 1.
func leadingFilters(white linalg.Matrix[float64], effects []linalg.Matrix[float64], count int) [][]float64 {
	scatter := linalg.Zeros[float64](white.Rows, white.Rows)
	for _, effect := range effects {
		scatter.Add(linalg.Gram(effect))
	}
	_, directions := eigen(scatter.Data)
	return linalg.Product(linalg.Stack[float64](directions[:min(count, len(directions))]), white).AllRows()
}

// departures returns how each class's mean departs from that of all, times the root of the class's share. It changes the means.
func departures(means [][]float64, classes [][]int) [][]float64 {
	overall := pooled(means, classes)
	for class, share := range sharesOf(classes) {
		floats.Sub(means[class], overall)
		floats.Scale(math.Sqrt(share), means[class])
	}
	return means
}

// pooled returns the mean of all the trials, from that of each class.
func pooled(means [][]float64, classes [][]int) []float64 {
	return linalg.Combine(means, sharesOf(classes))
}

func sharesOf(classes [][]int) []float64 {
	counts := lists.Map(classes, func(rows []int) float64 { return float64(len(rows)) })
	return floats.ScaleTo(counts, 1/floats.Sum(counts), counts)
}

package stage

// What the stages have in common that make another matrix of a trial than its covariance.

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

// The kinds of embedding. All but the first name a stage.
const Plain, WithMean, WithDelays, WithEvoked, InBands = "plain", "mean", "delays", "evoked", "bands"

// An Embedding is the choice of a matrix for trials.
type Embedding struct {
	Kind string
	// Copies and Lag are for delays, and Bands is the number of those.
	Copies, Lag, Bands int
}

// String names the embedding in a few words.
func (e Embedding) String() string {
	switch e.Kind {
	case WithDelays:
		return fmt.Sprintf("delays (%d copies, lag %d)", e.Copies, e.Lag)
	case InBands:
		return fmt.Sprintf("bands (%d)", e.Bands)
	}
	return e.Kind
}

// Fit is the Fitter of any but the plain one. It takes what a Standardiser leaves.
func (e Embedding) Fit(env job.Env, training *dataset.Set) (Stage, error) {
	switch e.Kind {
	case WithMean:
		return fitMean(training), nil
	case WithDelays:
		return fitDelays(training, e.Copies, e.Lag), nil
	case WithEvoked:
		return fitEvoked(training)
	}
	return fitBands(env, training, e.Bands)
}

// UsesLabels holds for those that cannot be fitted without.
func (e Embedding) UsesLabels() bool { return e.Kind == WithEvoked || e.Kind == InBands }

// Size is the most rows that its matrices have.
func (e Embedding) Size(channels, classes int) int {
	switch e.Kind {
	case WithMean:
		return channels + 1
	case WithEvoked:
		classes = min(classes, mostContrasts)
		return 2 * classes * min(channels, filtersToAClass(classes))
	}
	return channels * max(1, e.Copies, e.Bands)
}

// Takes holds if it can be fitted to trials whose lengths have this range.
func (e Embedding) Takes(shortest, longest int) bool {
	switch e.Kind {
	case WithDelays:
		return (&Delays{Copies: e.Copies, Lag: e.Lag}).takes(shortest)
	case WithEvoked:
		return shortest == longest
	case InBands:
		return shortest >= samplesForBands(e.Bands)
	}
	return true
}

// An Embedder is a fitted Embedding. It serves the rows that are trials of a length that it can take.
type Embedder interface {
	Stage
	Selective
	// Needs completes "the embedding needs".
	Needs() string
	// Samples is the length of the shortest trial that it serves.
	Samples() int
}

// TrialLengths returns the samples of each row's trial, or 0 where it has none. That is so too where a program has changed
// the matrix and left the trial behind.
func TrialLengths(rows *dataset.Set) []int {
	lengths := make([]int, rows.Len())
	if len(rows.Trials) != rows.Len() {
		return lengths
	}
	for row, trial := range rows.Trials {
		whole := len(trial) == rows.Size && !slices.ContainsFunc(trial, func(channel []float64) bool { return len(channel) != len(trial[0]) })
		if whole && (rows.Matrices == nil || !differInPower(trial, rows.Matrices[row])) {
			lengths[row] = len(trial[0])
		}
	}
	return lengths
}

// differInPower uses that every estimator keeps the trace.
func differInPower(trial [][]float64, x []float64) bool {
	var power float64
	for _, channel := range trial {
		power += stat.PopVariance(channel, nil) / float64(len(trial))
	}
	return math.Abs(power-matrix.Power(x)) > 1e-6*power
}

func shortestOf(rows *dataset.Set) int {
	return slices.Min(lists.Map(rows.Trials, func(trial [][]float64) int { return len(trial[0]) }))
}

// embed returns the rows with the n×n matrix that of makes of each.
func embed(env job.Env, rows *dataset.Set, found *Findings, n int, of func(row int) ([]float64, error)) (*dataset.Set, error) {
	embedded := withMatrices(rows, make([][]float64, rows.Len()), n)
	return embedded, eachRow(env, embedded, func(row int) (err error) {
		if found.good(row) {
			embedded.Matrices[row], err = of(row)
		} else {
			embedded.Matrices[row] = device.Identity(n).Data
		}
		return err
	})
}

// mostContrasts is how many classes an embedding heeds.
const mostContrasts = 16

// Contrasts lists the rows of each of the largest classes or, for a regression, of each third of the first target.
func Contrasts(rows *dataset.Set) [][]int {
	if len(rows.Labels) == 0 {
		order := lists.Range(0, rows.Len())
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rows.Targets[a][0], rows.Targets[b][0]) })
		return slices.Collect(slices.Chunk(order, (len(order)+2)/3))
	}
	classes := lists.Partition(rows.Labels)
	slices.SortStableFunc(classes, func(a, b []int) int { return len(b) - len(a) })
	return classes[:min(len(classes), mostContrasts)]
}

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

// The names of the embeddings. All but the first name a stage.
const Plain, WithMean, WithDelays, WithEvoked, InBands, Join = "plain", "mean", "delays", "evoked", "bands", "joined"

// An Embedding is the choice of one matrix for trials.
type Embedding struct {
	Kind string
	// Copies and Lag are for delays, and Bands is the number of those.
	Copies, Lag, Bands int
}

// An embeddingKind is what differs between the embeddings. Each is defined in the file of its stage.
type embeddingKind struct {
	// variants has first the one to take where there is no search. Without any, there is just the one of no settings.
	variants []Embedding
	// size is the most rows that its matrices have.
	size func(e Embedding, channels, classes int) int
	// lacks says what it needs, where trials of these lengths will not do.
	lacks func(e Embedding, shortest, longest int) string
	// fit takes what a Standardiser leaves.
	fit         func(env job.Env, e Embedding, training *dataset.Set) (Stage, error)
	readsLabels bool
	// meaning says what its matrix is, for a methods paragraph.
	meaning string
}

var embeddingKinds = map[string]embeddingKind{
	Plain: {size: func(_ Embedding, channels, _ int) int { return channels }},
}

// Variants lists those of a kind of embedding, and is nil for any other name.
func Variants(kind string) []Embedding {
	k, isKnown := embeddingKinds[kind]
	if isKnown && k.variants == nil {
		return []Embedding{{Kind: kind}}
	}
	return k.variants
}

// String names the embedding in a few words.
func (e Embedding) String() string {
	switch {
	case e.Copies > 0:
		return fmt.Sprintf("%s (%d copies, lag %d)", e.Kind, e.Copies, e.Lag)
	case e.Bands > 0:
		return fmt.Sprintf("%s (%d)", e.Kind, e.Bands)
	}
	return e.Kind
}

// Meaning says what its matrix is. It is empty for the plain covariance.
func (e Embedding) Meaning() string {
	return lists.Either(e.Kind == LearnedFilters, "the covariance of its channels under learned temporal and spatial filters",
		embeddingKinds[e.Kind].meaning)
}

// Step is the one that fits any but the plain embedding.
func (e Embedding) Step() Step {
	k := embeddingKinds[e.Kind]
	return Step{Key: e.String(), ReadsLabels: k.readsLabels, Fit: func(env job.Env, training *dataset.Set) (Stage, error) {
		return k.fit(env, e, training)
	}}
}

// Size is the most rows that its matrices have.
func (e Embedding) Size(channels, classes int) int {
	return embeddingKinds[e.Kind].size(e, channels, classes)
}

// Lacks says what it needs, where it cannot be fitted to trials whose lengths have this range. Otherwise it is empty.
func (e Embedding) Lacks(shortest, longest int) string {
	if lacks := embeddingKinds[e.Kind].lacks; lacks != nil {
		return lacks(e, shortest, longest)
	}
	return ""
}

// atLeast is what an embedding lacks that needs so many samples.
func atLeast(needed, shortest int) string {
	return lists.Either(shortest < needed, fmt.Sprintf("trials of at least %d samples", needed), "")
}

// An Embedder is a fitted Embedding, or several members joined. It serves the rows that are trials of a length that it can take.
type Embedder interface {
	Stage
	Selective
	// Kind is the embedding's name.
	Kind() string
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

package stage

import (
	"errors"

	"github.com/gomlx/gomlx/core/graph"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// Mean embeds a trial with the covariance C and the mean m as [[C + m mᵀ, m], [mᵀ, 1]], for sensors whose level matters.
type Mean struct {
	// Level is the training set's mean, from which m is measured. An amplifier's offset would leave C to rounding.
	Level []float64 `json:"level"`
}

func init() {
	register(func() Stage { return &Mean{} })
	embeddingKinds[WithMean] = embeddingKind{
		meaning: "its covariance bordered by each channel's mean",
		size:    func(_ Embedding, channels, _ int) int { return channels + 1 },
		fit: func(_ job.Env, _ Embedding, training *dataset.Set) (Stage, error) {
			return &Mean{levelOf(training)}, nil
		},
	}
}

// levelOf returns each channel's mean over all the trials.
func levelOf(training *dataset.Set) []float64 {
	return matrix.Average(lists.Map(training.Trials, meansOf))
}

func meansOf(trial [][]float64) []float64 {
	return lists.Map(trial, func(channel []float64) float64 { return stat.Mean(channel, nil) })
}

// Name implements Stage.
func (*Mean) Name() string { return WithMean }

// Size implements Stage.
func (s *Mean) Size(n int) (int, error) {
	if len(s.Level) != n {
		return 0, errors.New("the level does not fit its channels")
	}
	return n + 1, nil
}

// Kind implements Embedder.
func (*Mean) Kind() string { return WithMean }

// Needs implements Embedder.
func (*Mean) Needs() string { return "trials" }

// Samples implements Embedder.
func (*Mean) Samples() int { return 2 }

// Serves implements Selective.
func (*Mean) Serves(rows *dataset.Set) []bool {
	return lists.Map(TrialLengths(rows), func(samples int) bool { return samples > 0 })
}

// Transform implements Stage.
func (s *Mean) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	n := rows.Size
	return embed(env, rows, found, n+1, func(row int) ([]float64, error) {
		m := meansOf(rows.Trials[row])
		floats.Sub(m, s.Level)
		return signal.Bordered(rows.Matrices[row], dense.Of(m, len(m), 1)), nil
	})
}

// Build implements Graphical.
func (s *Mean) Build(_ job.Env, in Nodes, _ person.ID) (Nodes, error) {
	means := graph.ReduceAndKeep(signalgraph.Less(in.Trials, s.Level), graph.ReduceMean, 2)
	return Nodes{Matrices: signalgraph.Bordered(in.Matrices, means)}, nil
}

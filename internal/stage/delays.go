package stage

import (
	"errors"
	"fmt"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
	"github.com/spdrmlr/spdrmlr/layers"
)

// Delays embeds a trial as the covariance of stacked Copies of it, each later by Lag samples, which holds its dynamics.
type Delays struct {
	Copies    int               `json:"copies"`
	Lag       int               `json:"lag"`
	Estimator dataset.Estimator `json:"estimator"`
}

func init() {
	register(func() Stage { return &Delays{} })
	embeddingKinds[WithDelays] = embeddingKind{
		meaning:  "the covariance of time-delayed copies of it",
		variants: variantsOfDelays(),
		size:     func(e Embedding, channels, _ int) int { return e.Copies * channels },
		lacks: func(e Embedding, shortest, _ int) string {
			return atLeast((&Delays{Copies: e.Copies, Lag: e.Lag}).Samples(), shortest)
		},
		fit: fitDelays,
	}
}

func variantsOfDelays() (variants []Embedding) {
	for _, copies := range []int{4, 2} {
		for _, lag := range []int{1, 2, 4, 8} {
			variants = append(variants, Embedding{Kind: WithDelays, Copies: copies, Lag: lag})
		}
	}
	return variants
}

func fitDelays(_ job.Env, e Embedding, training *dataset.Set) (Stage, error) {
	d := &Delays{Copies: e.Copies, Lag: e.Lag, Estimator: training.Estimator}
	if d.Estimator == dataset.SCM && shortestOf(training)-d.span() <= 2*d.Copies*training.Size {
		d.Estimator = dataset.OAS
	}
	return d, nil
}

// span is the samples that the delays cost.
func (d *Delays) span() int { return (d.Copies - 1) * d.Lag }

func (d *Delays) takes(samples int) bool { return samples >= d.Samples() }

// Name implements Stage.
func (*Delays) Name() string { return WithDelays }

// Size implements Stage.
func (d *Delays) Size(n int) (int, error) {
	if min(d.Copies, d.Lag) < 1 || max(d.Copies, d.Lag) > dataset.MaxSize {
		return 0, errors.New("the delays are out of range")
	}
	return d.Copies * n, nil
}

// Kind implements Embedder.
func (*Delays) Kind() string { return WithDelays }

// Needs implements Embedder.
func (d *Delays) Needs() string { return fmt.Sprintf("trials of at least %d samples", d.Samples()) }

// Samples implements Embedder. The delays must leave more than half of a trial.
func (d *Delays) Samples() int { return 2*d.span() + 2 }

// Serves implements Selective.
func (d *Delays) Serves(rows *dataset.Set) []bool { return lists.Map(TrialLengths(rows), d.takes) }

// Transform implements Stage.
func (d *Delays) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	return embed(env, rows, found, d.Copies*rows.Size, func(row int) ([]float64, error) {
		return d.Estimator.Covariance(signal.Delayed(rows.Trials[row], d.Copies, d.Lag))
	})
}

// Build implements Graphical.
func (d *Delays) Build(_ job.Env, in Nodes, _ person.ID) (Nodes, error) {
	return Nodes{Matrices: signalgraph.Covariance(layers.Delays(in.Trials, d.Copies, d.Lag), string(d.Estimator))}, nil
}

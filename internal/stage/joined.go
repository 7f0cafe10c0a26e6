package stage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// Joined makes several matrices of a trial, which together are a point on a product of manifolds. It takes what a Standardiser
// leaves. A row then holds the entries of all its matrices, one after another, for a Product stage.
type Joined struct {
	Members []member.Member `json:"members"`
	// Level is the training set's mean, from which each channel is measured. An amplifier's offset would leave the rest to rounding.
	Level []float64 `json:"level"`
	// Fewest is the samples of the shortest trial that it serves. If it IsExact, it serves no longer one either.
	Fewest  int  `json:"fewest_samples"`
	IsExact bool `json:"exact,omitempty"`
}

func init() { register(func() Stage { return &Joined{} }) }

// NewJoined has the level of some rows, and no members yet.
func NewJoined(training *dataset.Set) *Joined { return &Joined{Level: levelOf(training)} }

// With returns the stage with these members in place of its own.
func (j Joined) With(members ...member.Member) *Joined {
	j.Members = members
	return &j
}

// Name implements Stage.
func (*Joined) Name() string { return Join }

// Kind implements Embedder. One member is named by its own kind.
func (j *Joined) Kind() string { return JoinedKind(j.Members) }

// JoinedKind is the name of the embedding that has these members.
func JoinedKind(members []member.Member) string {
	if len(members) == 1 && !members[0].IsPlain() {
		return members[0].Kind
	}
	return Join
}

// Sizes has the side of each of a row's matrices.
func (j *Joined) Sizes() []int {
	return slices.Concat(lists.Map(j.Members, func(m member.Member) []int { return m.Sizes(len(j.Level)) })...)
}

// Size implements Stage.
func (j *Joined) Size(n int) (int, error) {
	if len(j.Level) != n || len(j.Members) == 0 {
		return 0, errors.New("the members do not fit their channels")
	}
	for _, m := range j.Members {
		if err := m.Check(n, j.Fewest); err != nil {
			return 0, err
		}
	}
	return entriesOf(j.Sizes()), nil
}

func entriesOf(sizes []int) (entries int) {
	for _, n := range sizes {
		entries += n * n
	}
	return entries
}

// Needs implements Embedder.
func (j *Joined) Needs() string {
	return fmt.Sprintf("trials of %s %d samples", lists.Either(j.IsExact, "exactly", "at least"), j.Fewest)
}

// Samples implements Embedder.
func (j *Joined) Samples() int { return j.Fewest }

// Serves implements Selective.
func (j *Joined) Serves(rows *dataset.Set) []bool {
	return lists.Map(TrialLengths(rows), func(samples int) bool { return samples == j.Fewest || samples > j.Fewest && !j.IsExact })
}

// Trial returns a row as the members take it.
func (j *Joined) Trial(rows *dataset.Set, row int) *member.Trial {
	samples := dense.Stack[float64](rows.Trials[row])
	for channel, level := range j.Level {
		floats.AddConst(-level, samples.Row(channel))
	}
	return member.NewTrial(samples, rows.Matrices[row])
}

// Transform implements Stage.
func (j *Joined) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	return j.Embed(env, rows, func(row int) *member.Trial {
		if !found.good(row) {
			return nil
		}
		return j.Trial(rows, row)
	})
}

// Embed is Transform for trials that are at hand. A row whose trial is nil gets identities.
func (j *Joined) Embed(env job.Env, rows *dataset.Set, trialOf func(row int) *member.Trial) (*dataset.Set, error) {
	const rowsAtOnce = 16
	sizes := j.Sizes()
	embedded := withMatrices(rows, make([][]float64, rows.Len()), entriesOf(sizes))
	return embedded, env.Single().InChunks(env, rows.Len(), rowsAtOnce, func(from, to int) error {
		for row := from; row < to; row++ {
			var blocks [][]float64
			if trial := trialOf(row); trial != nil {
				for _, m := range j.Members {
					blocks = append(blocks, m.Matrices(trial)...)
				}
			} else {
				blocks = lists.Map(sizes, func(n int) []float64 { return device.Identity(n).Data })
			}
			if embedded.Matrices[row] = blocks[0]; len(blocks) > 1 {
				embedded.Matrices[row] = slices.Concat(blocks...)
			}
		}
		return nil
	})
}

// Build implements Graphical.
func (j *Joined) Build(_ job.Env, in Nodes, _ person.ID) (Nodes, error) {
	trials := member.Nodes{Samples: signalgraph.Less(in.Trials, j.Level), Covariance: in.Matrices}
	return Nodes{Blocks: slices.Concat(lists.Map(j.Members, func(m member.Member) []*graph.Node { return m.Build(trials) })...)}, nil
}

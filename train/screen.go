package train

// Comparing embeddings quickly: on a sample, under one metric with no reference to find, and in one compiled fit.

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

const (
	screenedRows = 800 // are enough to rank by
	// Trials that hold many numbers are slow to embed, and get only the folds that it takes to hold out so many.
	manyNumbers, heldOfMany = 1 << 20, 170
	// Vectors up to this long take less time to pad than a graph of their own takes to compile.
	paddedWidth = 160
)

// A screen is a contest of one head after each embedding.
type screen struct {
	*contest
	quick     Candidate
	penalties []float64
	width     int // of the tangent vectors, as they are fitted
	isSlow    bool
}

// newScreen asks the question that the model's first pipeline will have to answer. It is nil if no fold can be scored.
func newScreen(rows training, embeddings []stage.Embedding, o Options) (*screen, error) {
	personal, err := o.personalises(rows)
	if err != nil {
		return nil, err
	}
	heads, err := o.heads(rows.channels, 0)
	if err != nil {
		return nil, err
	}
	quick, cut := heads[0], resample.Design.Folds
	if personal {
		rows = rows.ofPeople(somePeople(rows.people(), o.Seed))
		cut = resample.Design.FoldsWithin
	}
	if quick.Recentred, err = o.recentres(rows.study); err != nil {
		return nil, err
	}
	rows = rows.only(lists.Sample(rows.Len(), screenedRows, o.Seed))
	design := rows.task.Design(rows.Set, rows.confounds)
	s := &screen{contest: newContest(rows, design, cut(design, defaultFolds), o), penalties: o.penalties()}
	if s.contest == nil {
		return nil, nil
	}
	if s.isSlow = len(rows.Trials[0][0])*rows.Size*rows.Len() > manyNumbers; s.isSlow {
		s.folds = s.folds[:min(len(s.folds), 1+heldOfMany*len(s.folds)/rows.Len())]
	}
	s.quick, s.penalties = quick, s.penalties[:min(4, len(s.penalties))] // the least takes longest, and ranks no better
	for _, e := range embeddings {
		s.width = min(max(s.width, ops.Triangle(rows.sizedFor(e).embeddedSize)), rows.capacity, paddedWidth)
	}
	return s, nil
}

// somePeople draws whole groups, as a sample of rows would leave each too few. There are at least four.
func somePeople(people [][]int, seed uint64) (some [][]int) {
	count := 0
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(people)) {
		if count < screenedRows || len(some) < 4 {
			some, count = append(some, people[i]), count+len(people[i])
		}
	}
	return some
}

// run returns each candidate at its best penalty, with its scores.
func (s *screen) run(env job.Env, title string, candidates []Candidate) (scored []Candidate, err error) {
	advance := env.Begin(title, len(s.folds)*len(candidates))
	byFold := lists.Map(s.folds, func(resample.Fold) [][]score.Tally { return make([][]score.Tally, len(candidates)) })
	// The vectors of the first bands are the start of those of more, so all counts of bands share one fit.
	sharing := lists.Partition(lists.Map(candidates, func(c Candidate) stage.Embedding {
		return stage.Embedding{Kind: c.Embedding, Copies: c.Copies, Lag: c.Lag}
	}))
	err = env.Roughly().Each(len(sharing), min(2, s.rows.fitsAtOnce(s.options)), func(env job.Env, i int) (err error) {
		var vectors [][]float64
		first := candidates[sharing[i][0]]
		for fold := range s.folds {
			if vectors == nil || first.embedding().UsesLabels() || s.rows.confounds != nil {
				if vectors, err = s.vectors(env, first, s.folds[fold]); err != nil {
					return err
				}
			}
			for _, k := range sharing[i] {
				length := len(vectors[0]) * max(1, candidates[k].Bands) / max(1, first.Bands)
				if byFold[fold][k], err = s.try(env, candidates[k], s.folds[fold], vectors, length); err != nil {
					return err
				}
				advance()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for family := range slices.Chunk(s.pooled(candidates, s.penalties, byFold), len(s.penalties)) {
		scored = append(scored, family[best(family)])
	}
	return scored, nil
}

// vectors returns the tangent vector of every row, after stages that are fitted to a fold's training rows. Those of an embedding
// that reads no labels have learned only each channel's scale and level, and serve the other folds too.
func (s *screen) vectors(env job.Env, c Candidate, fold resample.Fold) ([][]float64, error) {
	c.Recentred = false
	stages, train, err := stagesOf(c, s.rows).Fit(env, s.rows.Subset(fold.Train))
	if err != nil {
		return nil, err
	}
	others := lists.Without(s.rows.Len(), fold.Train)
	held, err := stages.Meeting(env, s.rows.Subset(others))
	if err != nil {
		return nil, err
	}
	matrices, order := make([][]float64, s.rows.Len()), slices.Concat(fold.Train, others)
	for i, x := range slices.Concat(train.Matrices, held.Matrices) {
		matrices[order[i]] = x
	}
	return riemann.TangentsOfBlocks(env, c.Geometry, matrices, device.Zeros(train.Size, train.Size), s.rows.problem(c, train, nil).Blocks)
}

// try fits the head to the start of each vector. Taking away each group's mean vector stands in for recentring.
func (s *screen) try(env job.Env, c Candidate, fold resample.Fold, all [][]float64, length int) ([]score.Tally, error) {
	vectors := lists.Map(all, func(v []float64) []float64 { return slices.Clone(v[:length]) })
	if c.Recentred {
		centreEachGroup(vectors, s.rows.Set)
	}
	p := &head.Problem{
		Task: s.rows.task, Train: s.rows.Subset(fold.Train), Held: s.rows.Subset(fold.Held),
		Balanced: s.rows.balanced, Capacity: s.rows.capacity, Width: s.width,
	}
	return p.TryVectors(env, lists.Pick(vectors, slices.Concat(fold.Train, fold.Held)), s.penalties)
}

func centreEachGroup(vectors [][]float64, rows *dataset.Set) {
	for _, group := range lists.Partition(stage.Recordings(rows)) {
		own := lists.Pick(vectors, group)
		mean := matrix.Average(own)
		for _, v := range own {
			floats.Sub(v, mean)
		}
	}
}

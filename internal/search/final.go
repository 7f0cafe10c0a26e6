package search

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// Fitting the chosen candidates to all the training rows.

// A Final is one of a model's pipelines, and how it came to be.
type Final struct {
	Candidate
	Pipeline pipeline.Pipeline
	// Rivals are the networks that were compared for it, itself among them.
	Rivals           []Candidate
	Curve, HeldCurve []float64
	Converged        bool
}

func (s *search) fitFinalists(env job.Env) (err error) {
	s.Finals = make([]Final, len(s.finalists))
	for i := 0; i < len(s.finalists) && err == nil; i++ {
		if c := s.finalists[i][0]; c.Join != nil {
			s.Finals[i], err = fitJoin(env, c.servedRows(s.rows), c, s.needsExactLength())
		} else {
			s.Finals[i], err = fitOneMatrix(env, c.servedRows(s.rows), s.finalists[i])
		}
	}
	return err
}

// needsExactLength holds if all the trials have one length, and some member has learned when in them things happen. It would find
// them at other times in a trial of another length.
func (s *search) needsExactLength() bool {
	return s.rows.Plan.Join.IsOfOneLength && slices.ContainsFunc(s.finalists, func(rivals []Candidate) bool {
		return rivals[0].Join != nil && slices.ContainsFunc(rivals[0].Join.members(), member.Member.IsTimeLocked)
	})
}

// fitOneMatrix fits the steps that some finalists share, and the best of their heads.
func fitOneMatrix(env job.Env, rows study.Training, finalists []Candidate) (f Final, err error) {
	f.Candidate = finalists[0]
	stages, prepared, err := stage.RecipeOf(f.Steps(rows)).Fit(env, rows.Set)
	if err != nil {
		return f, err
	}
	p := f.Problem(rows, prepared, nil)
	p.IsLarge = rows.Plan.IsLarge(f.Embedding)
	batches := batchesOf(env, rows, stages, prepared)
	attempt := head.RMLRPlan{Choice: f.Choice, ReferenceL2: rows.Plan.FixedL2(), Untuned: rows.Plan.Untuned}
	if rows.IsSample() { // which has one pipeline, so the batches can have this memory
		clear(rows.Matrices)
	}
	sample := lists.Pick(prepared.Matrices, lists.Sample(prepared.Len(), lists.Either(p.IsLarge, enoughIfLarge, enoughForAMean), 0))
	var result head.Result
	switch {
	case rows.Plan.IsNetwork():
		if result, f.Rivals, err = fitNetworks(env, rows, batches, finalists); err == nil {
			f.Candidate = f.Rivals[best(f.Rivals)]
		}
	case f.Kind == head.MDM:
		result, err = p.FitMDM(env, attempt.Architecture)
	case rows.Plan.InBatches:
		result, err = p.FitRMLR(env, attempt, &batches)
	default:
		advance := env.Begin("fitting "+f.family(), 1)
		p.Disposable = true // as conditioning has copied the matrices
		result, err = p.FitRMLR(env, attempt, nil)
		advance()
	}
	if err != nil {
		return f, err
	}
	f.Curve, f.HeldCurve, f.Converged = result.Curve, result.HeldCurve, result.Converged
	f.Pipeline = pipeline.Pipeline{Stages: stages, Head: result.Head}
	if !f.Recentred && !f.IsPersonal() {
		mean, err := meanForCalibration(env, p, sample)
		f.Pipeline.Mean = riemann.Square(mean)
		return f, err
	}
	return f, nil
}

// The mean of either number of rows is far better known than that of the few with which a new person is calibrated.
const enoughForAMean, enoughIfLarge = 2000, 400

// meanForCalibration is content with that of a sample, if the head has not needed the mean itself.
func meanForCalibration(env job.Env, p *head.Problem, sample [][]float64) ([]float64, error) {
	if mean := p.KnownMean(); mean != nil {
		return mean, nil
	}
	return riemann.MeanOfBlocks(env.Roughly(), sample, p.Blocks)
}

// batchesOf takes each batch through the stages as it is read, unless all the rows have been through them.
func batchesOf(env job.Env, rows study.Training, stages stage.List, prepared *dataset.Set) head.Batches {
	p := rows.Plan
	batches := head.Batches{Rows: prepared, Size: p.BatchSize, Epochs: p.Epochs, Seed: p.Seed, Checkpoint: p.Checkpoint}
	if rows.IsSample() {
		batches.Rows = rows.All
		// The conditioning is that of all the rows, so they need no second look.
		batches.Prepare = func(batch *dataset.Set) (*dataset.Set, error) { return stages.Transform(env, batch, nil) }
	}
	return batches
}

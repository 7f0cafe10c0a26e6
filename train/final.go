package train

// Fitting a chosen head to all the training rows.

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

// A final is one of a model's pipelines, and how it came to be.
type final struct {
	Candidate
	pipeline         pipeline.Pipeline
	rivals           []Candidate // the networks that were compared for it, itself among them
	curve, heldCurve []float64
	converged        bool
}

// fitHead fits the best of the finalists to the rows as the stages have prepared them.
func fitHead(env job.Env, rows training, stages stage.List, prepared *dataset.Set, finalists []Candidate, o Options) (f final, err error) {
	f.Candidate = finalists[0]
	p := rows.problem(f.Candidate, prepared, nil)
	batches := batchesOf(env, rows, stages, prepared, o)
	plan := head.RMLRPlan{Choice: f.choice(), ReferenceL2: o.fixedL2(), Untuned: o.untuned}
	if rows.isSample() { // which has one pipeline, so the batches can have this memory
		clear(rows.Matrices)
	}
	sample := lists.Pick(prepared.Matrices, lists.Sample(prepared.Len(), enoughForAMean, 0))
	var result head.Result
	switch {
	case o.isNetwork():
		if result, f.rivals, err = fitNetworks(env, rows, batches, finalists); err == nil {
			f.Candidate = f.rivals[best(f.rivals)]
		}
	case o.Model == models.MDM:
		result, err = p.FitMDM(env, plan.Architecture)
	case rows.inBatches:
		result, err = p.FitRMLR(env, plan, &batches)
	default:
		advance := env.Begin("fitting "+f.String(), 1)
		p.Disposable = true // as conditioning has copied the matrices
		result, err = p.FitRMLR(env, plan, nil)
		advance()
	}
	if err != nil {
		return f, err
	}
	f.curve, f.heldCurve, f.converged = result.Curve, result.HeldCurve, result.Converged
	f.pipeline = pipeline.Pipeline{Stages: stages, Head: result.Head}
	if !f.Recentred && !f.Personal {
		mean, err := meanForCalibration(env, p, sample)
		f.pipeline.Mean = riemann.Square(mean)
		return f, err
	}
	return f, nil
}

const enoughForAMean = 2000

// meanForCalibration is content with that of a sample, if the head has not needed the mean itself.
func meanForCalibration(env job.Env, p *head.Problem, sample [][]float64) ([]float64, error) {
	if mean := p.KnownMean(); mean != nil {
		return mean, nil
	}
	return riemann.MeanOfBlocks(env.Roughly(), sample, p.Blocks)
}

// batchesOf takes each batch through the stages as it is read, unless all the rows have been through them.
func batchesOf(env job.Env, rows training, stages stage.List, prepared *dataset.Set, o Options) head.Batches {
	batches := head.Batches{Rows: prepared, Size: o.BatchSize, Epochs: o.Epochs, Seed: o.Seed, Checkpoint: o.Checkpoint}
	if rows.isSample() {
		batches.Rows = rows.all
		// The conditioning is that of all the rows, so they need no second look.
		batches.Prepare = func(batch *dataset.Set) (*dataset.Set, error) { return stages.Transform(env, batch, nil) }
	}
	return batches
}

// fitNetworks trains each candidate with one fold held out. It returns the best one's result, and all with their scores.
func fitNetworks(env job.Env, rows training, batches head.Batches, candidates []Candidate,
) (winner head.Result, scored []Candidate, err error) {
	fold, err := stoppingFold(rows)
	if err != nil {
		return winner, nil, err
	}
	train, held := batches.Rows.Subset(fold.Train), batches.Rows.Subset(fold.Held)
	batches.Rows = train
	if batches.Prepare != nil {
		if train, err = preparedSample(train, rows.capacity/2, batches); err != nil {
			return winner, nil, err
		}
		if held, err = preparedSample(held, rows.capacity/2, batches); err != nil {
			return winner, nil, err
		}
	}
	p := rows.problem(candidates[0], train, held)
	for i, c := range candidates {
		result, err := p.FitNetwork(env, c.choice(), batches)
		if err != nil {
			return winner, nil, err
		}
		scored = append(scored, c.scoredBy(result.Held, rows.balanced))
		if best(scored) == i {
			winner = result
		}
	}
	return winner, scored, nil
}

func preparedSample(rows *dataset.Set, size int, batches head.Batches) (*dataset.Set, error) {
	sample, err := rows.Subset(lists.Sample(rows.Len(), size, batches.Seed)).Load()
	if err != nil {
		return nil, err
	}
	return batches.Prepare(sample)
}

// stoppingFold is the fold whose classes are mixed most like the whole, and the last of equals.
func stoppingFold(rows training) (resample.Fold, error) {
	design, err := rows.task.DesignForFolds(rows.all, rows.confounds)
	if err != nil {
		return resample.Fold{}, err
	}
	folds := usable(design, design.Folds(defaultFolds))
	if folds == nil {
		return resample.Fold{}, problem.Data(rows.Name(), "a network needs held-out matrices to stop on, and no class is in two folds; "+
			"add data, or use %s", option.Model.Is("rmlr"))
	}
	overall := rows.task.Counts(rows.all)
	lopsidedness := func(fold resample.Fold) (distance float64) {
		for class, count := range rows.task.Counts(rows.all.Subset(fold.Held)) {
			distance += math.Abs(float64(count)/float64(len(fold.Held)) - float64(overall[class])/float64(rows.all.Len()))
		}
		return distance
	}
	slices.Reverse(folds)
	return slices.MinFunc(folds, func(a, b resample.Fold) int { return cmp.Compare(lopsidedness(a), lopsidedness(b)) }), nil
}

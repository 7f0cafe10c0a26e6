package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// Networks have no search on folds. Each is trained once, and they are compared on the rows that they stop on.

// fitNetworks trains each candidate with one fold held out. It returns the best one's result, and all with their scores.
func fitNetworks(env job.Env, rows study.Training, batches head.Batches, candidates []Candidate,
) (winner head.Result, scored []Candidate, err error) {
	fold, err := stoppingFold(rows, resample.Design.Folds)
	if err != nil {
		return winner, nil, err
	}
	train, held := batches.Rows.Subset(fold.Train), batches.Rows.Subset(fold.Held)
	batches.Rows = train
	if batches.Prepare != nil {
		if train, err = preparedSample(train, rows.Capacity/2, batches); err != nil {
			return winner, nil, err
		}
		if held, err = preparedSample(held, rows.Capacity/2, batches); err != nil {
			return winner, nil, err
		}
	}
	p := candidates[0].Problem(rows, train, held)
	for i, c := range candidates {
		result, err := p.FitNetwork(env, c.Choice, batches)
		if err != nil {
			return winner, nil, err
		}
		scored = append(scored, c.scoredBy(result.Held, rows))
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
func stoppingFold(rows study.Training, cut func(resample.Design, int) []resample.Fold) (resample.Fold, error) {
	design, err := rows.Task.DesignForFolds(rows.All, rows.Confounds)
	if err != nil {
		return resample.Fold{}, err
	}
	folds := design.Usable(cut(design, plan.Folds))
	if folds == nil {
		return resample.Fold{}, problem.Data(rows.Name(), "a network needs held-out matrices to stop on, and no class is in two folds; "+
			"add data, or use %s", option.Model.Is("rmlr"))
	}
	overall := rows.Task.Counts(rows.All)
	lopsidedness := func(fold resample.Fold) (distance float64) {
		for class, count := range rows.Task.Counts(rows.All.Subset(fold.Held)) {
			distance += math.Abs(float64(count)/float64(len(fold.Held)) - float64(overall[class])/float64(rows.All.Len()))
		}
		return distance
	}
	slices.Reverse(folds)
	return slices.MinFunc(folds, func(a, b resample.Fold) int { return cmp.Compare(lopsidedness(a), lopsidedness(b)) }), nil
}

// Package train fits models with GoMLX's trainer, searches for the best one, and scores them fairly.
//
// Fit and CrossValidate take a set that is in memory or on disk, stop soon after their context ends, and give
// one result for one seed. What a user can mend comes back as a dataset.OptionError or a dataset.DataError.
// docs/training.md explains each step.
package train

import (
	"context"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

// Fit trains a model on a labelled set. Close the model when done.
func Fit(ctx context.Context, be compute.Backend, set *dataset.Set, options Options) (_ *models.Model, _ *Summary, err error) {
	defer guard.Catch(&err)
	env, options, err := options.start(ctx, be)
	if err != nil {
		return nil, nil, err
	}
	rows, err := admit(env, set, options)
	if err != nil {
		return nil, nil, err
	}
	env.Warn(rows.advice(options)...)
	return fit(env, rows, options)
}

// stagesOf lists what is done to a row before a candidate's head sees it.
func stagesOf(c Candidate, rows training) stage.Recipe {
	recipe := stage.Recipe{stage.FitCovariance, rows.fitConditioning}
	if c.Recentred {
		return append(recipe, stage.FitRecentring)
	}
	return append(recipe, stage.FitUnits)
}

// fit is the whole recipe. Cross-validation runs it in every fold.
func fit(env job.Env, all study, o Options) (*models.Model, *Summary, error) {
	// The rows to fit on: no outliers, and only a sample of more than memory holds.
	rows, err := all.forTraining(env, o)
	if err != nil {
		return nil, nil, err
	}

	// The search: each candidate's stages and head are fitted in each fold, and scored on the rows held out.
	candidates, err := o.candidates(env, rows)
	if err != nil {
		return nil, nil, err
	}
	if candidates, err = search(env, rows, candidates, o); err != nil {
		return nil, nil, err
	}

	// The model: the best candidate for known groups and the best for strangers, each fitted to all the rows.
	var finals []final
	for _, finalists := range o.finalists(candidates) {
		stages, prepared, err := stagesOf(finalists[0], rows).Fit(env, rows.Set)
		if err != nil {
			return nil, nil, err
		}
		f, err := fitHead(env, rows, stages, prepared, finalists, o)
		if err != nil {
			return nil, nil, err
		}
		finals = append(finals, f)
	}
	return assemble(env, rows, candidates, finals, o)
}

// Package train fits models by GoMLX's autodiff, searches for the best one, and scores them fairly.
//
// Fit and CrossValidate take a set that is in memory or on disk, stop soon after their context ends, and give
// one result for one seed. What a user can mend comes back as a dataset.OptionError or a dataset.DataError.
// docs/training.md explains each step.
package train

import (
	"context"
	"slices"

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
	return fit(env, rows, options.forSites(env, rows).forUse(rows))
}

// stagesOf lists what is done to a row before a candidate's head sees it.
func stagesOf(c Candidate, rows training) stage.Recipe {
	recipe := stage.Recipe{stage.FitCovariance, rows.fitConditioning}
	if c.isEmbedded() {
		recipe = stage.Recipe{stage.FitCovariance, stage.Standardising(rows.fitConditioning), c.embedding().Fit, stage.FitConditioning}
	}
	if rows.Windowing != nil {
		recipe = slices.Insert(recipe, 0, stage.FitFilters)
	}
	if rows.confounds != nil {
		recipe = append(recipe, stage.Deconfounder(rows.confounds))
	}
	switch {
	case c.Recentred && c.Personal:
		return append(recipe, stage.FitRecentringOfPeople)
	case c.Recentred:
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

	// The search, in steps: which matrix a trial becomes, a head for each person, and the classifiers that all share.
	// Each candidate's stages and head are fitted in each fold, and scored on the rows held out.
	var s search
	for _, step := range []func(job.Env, training, Options) error{s.chooseEmbedding, s.choosePersonal, s.chooseShared} {
		if err := step(env, rows, o); err != nil {
			return nil, nil, err
		}
	}

	// The model: a pipeline for each finalist, fitted to all the rows that it is for. A row takes the first that serves it.
	var finals []final
	for _, rivals := range s.finalists {
		own := rows.servedBy(rivals[0])
		stages, prepared, err := stagesOf(rivals[0], own).Fit(env, own.Set)
		if err != nil {
			return nil, nil, err
		}
		f, err := fitHead(env, own, stages, prepared, rivals, o)
		if err != nil {
			return nil, nil, err
		}
		finals = append(finals, f)
	}
	return assemble(env, rows, s, finals, o)
}

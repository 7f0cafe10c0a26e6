package search

// A TSMNet learns its own matrices from the trials, so its stages are fitted together with its head.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/resample"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// fitTSMNet gives up to three classifiers: the network with each known group's batch norm, the same with a pooled one for new groups,
// and a plain one for rows that are no trials.
func fitTSMNet(env job.Env, rows study.Training) (r Result, err error) {
	if rows.Confounds != nil {
		return r, problem.Option(option.Confounds, nil, "a TSMNet cannot remove them; leave them out, or use %s", option.Model.Is("rmlr"))
	}
	steps := append(firstSteps(rows), stage.Step{Fit: stage.Standardising(rows.FitConditioning)})
	stages, trials, err := stage.RecipeOf(steps).Fit(env, rows.Set)
	if err != nil {
		return r, err
	}
	pooled, filters, err := trainTSMNet(env, rows, trials)
	if err != nil {
		return r, err
	}
	embedder := &stage.TSMNet{Temporal: filters.Temporal, Spatial: filters.Spatial, Threshold: filters.Threshold}
	embedder.Fewest = max(filters.Temporal.Dims[1], rows.Plan.TrialSamples()/2+1)
	matrices, err := embedder.Transform(env, trials, nil)
	if err != nil {
		return r, err
	}
	stages = append(stages, embedder)
	if rows.Plan.Recentring == plan.On {
		known := pooled
		norm, err := stage.FitGroupNorm(env, matrices, filters.Scale)
		if err != nil {
			return r, err
		}
		known.Recentred, known.Pipeline.Stages, pooled.Rivals = true, append(slices.Clip(stages), norm), nil
		r.Finals = []Final{known}
	}
	norm, err := stage.FitPooledNorm(env, matrices, filters.Scale)
	if err != nil {
		return r, err
	}
	pooled.Pipeline.Stages = append(stages, norm)

	rows.Plan = rows.Plan.Fallback()
	plain, err := candidatesAfter(stage.Embedding{Kind: stage.Plain}, rows, false)
	if err != nil {
		return r, err
	}
	fallback, err := fitOneMatrix(env, rows, plain)
	r.Finals = append(r.Finals, pooled, fallback)
	return r, err
}

// trainTSMNet trains one under each of the plan's heads, and returns the best. It stops on rows of groups whose batch norm it knows.
func trainTSMNet(env job.Env, rows study.Training, trials *dataset.Set) (f Final, filters head.Filters, err error) {
	p, domains := rows.Plan, head.Domains{Of: func(rows *dataset.Set) []string { return make([]string, rows.Len()) }}
	cut := resample.Design.Folds
	if p.Recentring == plan.On {
		domains.Of, cut = stage.Recordings, resample.Design.FoldsWithin
	}
	domains.Names = lists.Distinct(domains.Of(trials))
	fold, err := stoppingFold(rows, cut)
	if err != nil {
		return f, filters, err
	}
	choices, err := p.TSMNetHeads(trials.Size)
	if err != nil {
		return f, filters, err
	}
	batches := batchesOf(env, rows, nil, trials.Subset(fold.Train))
	training := Candidate{}.Problem(rows, batches.Rows, trials.Subset(fold.Held))
	for i, choice := range choices {
		result, learned, err := training.FitTSMNet(env, choice, batches, p.TrialSamples(), domains)
		if err != nil {
			return f, filters, err
		}
		c := Candidate{Choice: choice, Embedding: stage.Embedding{Kind: stage.LearnedFilters}, Recentred: p.Recentring == plan.On}
		if f.Rivals = append(f.Rivals, c.scoredBy(result.Held, rows)); best(f.Rivals) == i {
			f.Candidate, f.Curve, f.HeldCurve, f.Converged, filters = f.Rivals[i], result.Curve, result.HeldCurve, result.Converged, learned
			f.Pipeline = pipeline.Pipeline{Head: result.Head, Mean: device.Identity(choice.Dims[0])}
		}
	}
	f.Recentred = false
	return f, filters, nil
}

package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/flagset"
	"github.com/spdrmlr/spdrmlr/internal/front/results"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

type evaluateRun struct {
	*app
	live models.StreamOptions
}

func evaluateCommand(a *app) *cobra.Command {
	r := &evaluateRun{app: a}
	command := &cobra.Command{
		Use:   "evaluate MODEL DATA...",
		Short: "Score a model on labelled data",
		Long: "Score a model on labelled data.\n" +
			"With --every, --smooth, --adapt or --reject a recording is also replayed as `spdrmlr stream` would answer it, and those\n" +
			"answers are compared with its cues or spans.",
		Args: takes(2, many),
		RunE: func(command *cobra.Command, args []string) error { return r.run(command.Context(), args) },
	}
	flagset.Predicting(command.Flags(), &a.predicting)
	flagset.Live(command.Flags(), &r.live)
	a.reportFlags(command.Flags())
	a.jsonFlag(command.Flags())
	flagset.Data(command.Flags(), &a.reading, &a.predicting.SkipBad)
	return command
}

func (r *evaluateRun) run(ctx context.Context, args []string) error {
	if err := r.checkReport(args...); err != nil {
		return err
	}
	if r.live != (models.StreamOptions{}) {
		return r.replay(ctx, args[0], args[1:])
	}
	return r.withModelAndData(args, func(m *models.Model, set *dataset.Set) error {
		evaluation, err := train.Evaluate(ctx, m, set, r.predicting)
		if err != nil {
			return err
		}
		return r.show(ctx, m, evaluation, set)
	})
}

func (r *evaluateRun) replay(ctx context.Context, model string, paths []string) error {
	m, err := r.loadModel(model)
	if err != nil {
		return err
	}
	defer m.Close()
	if r.reading.Windowing = m.Spec().Windowing; r.reading.Windowing == nil {
		return errOnlyForRecordings
	}
	recordings, err := dataset.OpenRecordings(paths, r.reading)
	if err != nil {
		return lists.Either(errors.Is(err, dataset.ErrNotARecording), errOnlyForRecordings, err)
	}
	r.ignoreSkipping(m.Spec())
	r.live.PredictOptions = r.predicting
	evaluation, err := train.EvaluateReplay(ctx, m, recordings, r.reading, r.live)
	if err != nil {
		return err
	}
	return r.show(ctx, m, evaluation, results.SubjectOf(recordings, m.Spec()))
}

func (r *evaluateRun) show(ctx context.Context, m *models.Model, evaluation *train.Evaluation, set *dataset.Set) error {
	r.warn(evaluation.Warnings...)
	evaluation.Warnings = r.allWarnings()
	printed := r.printEvaluation(evaluation)
	return cmp.Or(r.writeReport(ctx, results.OfEvaluation(set, evaluation, results.SummaryOf(m.Spec()))), printed)
}

package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/flagset"
	"github.com/spdrmlr/spdrmlr/internal/results"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func evaluateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "evaluate MODEL DATA...",
		Short: "Score a model on labelled data",
		Args:  takes(2, many),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.checkReport(args...); err != nil {
				return err
			}
			return a.withModelAndData(args, func(m *models.Model, set *dataset.Set) error { return a.evaluate(command.Context(), m, set) })
		},
	}
	flagset.Predicting(command.Flags(), &a.predicting)
	a.reportFlags(command.Flags())
	a.jsonFlag(command.Flags())
	flagset.Data(command.Flags(), &a.reading, &a.predicting.SkipBad)
	return command
}

func (a *app) evaluate(ctx context.Context, m *models.Model, set *dataset.Set) error {
	evaluation, err := train.Evaluate(ctx, m, set, a.predicting)
	if err != nil {
		return err
	}
	a.warn(evaluation.Warnings...)
	evaluation.Warnings = a.allWarnings()
	printed := a.printEvaluation(evaluation)
	return cmp.Or(a.writeReport(ctx, results.OfEvaluation(set, evaluation, results.SummaryOf(m.Spec()))), printed)
}

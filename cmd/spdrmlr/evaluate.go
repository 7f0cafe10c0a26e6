package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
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
	a.predictingFlags(command.Flags())
	a.reportFlags(command.Flags())
	a.jsonFlag(command.Flags())
	a.dataFlags(command.Flags())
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
	return cmp.Or(a.writeReport(ctx, reportOn{subject: set, evaluation: evaluation, summary: summaryOf(m.Spec())}), printed)
}

// summaryOf is nil for a model that was imported.
func summaryOf(spec models.Spec) (summary *train.Summary) {
	if json.Unmarshal(spec.Training, &summary) != nil {
		return nil
	}
	return summary
}

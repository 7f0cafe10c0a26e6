package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func evaluateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "evaluate MODEL DATA",
		Short: "Score a model on labelled data",
		Args:  takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.checkOutput("--report", a.report, args...); err != nil {
				return err
			}
			return a.withModelAndData(args, func(m *models.Model, set *dataset.Set) error {
				evaluation, err := train.Evaluate(command.Context(), m, set, a.predicting)
				if err != nil {
					return err
				}
				if a.warn(evaluation.Warnings...); !a.json {
					a.printEvaluation(evaluation)
				} else if err := a.printJSON(evaluation); err != nil {
					return err
				}
				return a.writeReport(command.Context(), reportOn{subject: set, evaluation: evaluation, summary: summaryOf(m.Spec())})
			})
		},
	}
	a.groupFlag(command.Flags())
	a.reportFlag(command.Flags())
	a.jsonFlag(command.Flags())
	a.dataFlags(command.Flags())
	return command
}

// summaryOf is nil for a model that was imported.
func summaryOf(spec models.Spec) (summary *train.Summary) {
	if json.Unmarshal(spec.Training, &summary) != nil {
		return nil
	}
	return summary
}

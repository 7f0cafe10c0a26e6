package main

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/train"
)

func cvCommand(a *app) *cobra.Command {
	var options train.Options
	var protocol train.Protocol
	command := &cobra.Command{
		Use:   "cv DATA...",
		Short: "Estimate fairly, by nested cross-validation, how train's model does on new data",
		Args:  takes(1, many),
		RunE: func(command *cobra.Command, args []string) error {
			return a.crossValidate(command.Context(), args, options, protocol)
		},
	}
	flags := command.Flags()
	protocolFlags(flags, &protocol)
	a.reportFlag(flags)
	a.jsonFlag(flags)
	trainingFlags(flags, &options)
	a.dataFlags(flags)
	return command
}

func protocolFlags(flags *pflag.FlagSet, protocol *train.Protocol) {
	flags.StringVar(&protocol.Split, "split", "groups",
		"the `UNIT` to hold out: groups for new people, within for more trials of known ones, or sessions for their new days")
	flags.Func("folds", "the number `K` of folds, or groups to hold out each in turn (default 5)", func(text string) (err error) {
		if strings.EqualFold(text, "groups") {
			protocol.Folds = train.ByGroups
		} else if protocol.Folds, err = strconv.Atoi(text); err != nil || protocol.Folds < 2 {
			return errors.New("give a number from 2, or groups")
		}
		return nil
	})
	flags.IntVar(&protocol.Calibration, "calibration", 0,
		"recentre each held-out session on its first `N` matrices, unlabelled, and score the rest")
	flags.BoolVar(&protocol.Supervised, "supervised", false, "let --calibration learn from those matrices' labels too")
	flags.IntVar(&protocol.Permutations, "permutations", 0, "repeat it all with `N` shuffles of the labels, for a p-value")
}

func (a *app) crossValidate(ctx context.Context, paths []string, options train.Options, protocol train.Protocol) error {
	if err := a.checkOutput(reportOutput, a.report, paths...); err != nil {
		return err
	}
	var set *dataset.Set
	err := a.readBesideBackend(func() (err error) {
		set, err = a.readWith(dataset.OpenAll, paths)
		return err
	})
	if err != nil {
		return err
	}
	v, err := train.CrossValidate(ctx, a.be, set, a.completed(options), protocol)
	if err != nil {
		return err
	}
	if protocol.Calibration > 0 && !protocol.Supervised {
		a.hintAtLabels()
	}
	a.warn(v.Warnings...)
	v.Warnings = a.allWarnings()
	printed := a.printValidation(v)
	return cmp.Or(a.writeReport(ctx, reportOfValidation(set, v)), printed)
}

func reportOfValidation(set *dataset.Set, v *train.Validation) reportOn {
	return reportOn{subject: set, evaluation: v.Evaluation, validation: v, summary: v.Folds[0].Summary,
		protocol: v.Question + " " + v.Protocol + "."}
}

func (a *app) printValidation(v *train.Validation) error {
	if a.json {
		return a.printJSON(v)
	}
	a.say("%s\n%s", v.Protocol, v.Question)
	a.printTable(foldsTable(v))
	if err := a.printEvaluation(v.Evaluation); err != nil || v.Permutations == 0 {
		return err
	}
	a.say("%s", pValueLine(v))
	return nil
}

func pValueLine(v *train.Validation) string {
	return "p = " + quantity(v.PValue) + ", from " + strconv.Itoa(v.Permutations) + " permutations"
}

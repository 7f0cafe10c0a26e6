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

type cvRun struct {
	*app
	options     train.Options
	protocol    train.Protocol
	predictions string
}

func cvCommand(a *app) *cobra.Command {
	r := &cvRun{app: a}
	command := &cobra.Command{
		Use:   "cv DATA...",
		Short: "Estimate fairly, by nested cross-validation, how train's model does on new data",
		Args:  takes(1, many),
		RunE:  func(command *cobra.Command, args []string) error { return r.run(command.Context(), args) },
	}
	flags := command.Flags()
	protocolFlags(flags, &r.protocol)
	flags.StringVar(&r.predictions, "predictions", "", "write each held-out prediction to `FILE.csv`, with its id, group, fold and true label")
	a.reportFlags(flags)
	a.jsonFlag(flags)
	trainingFlags(flags, &r.options)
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
	flags.BoolVar(&protocol.Baselines, "baselines", false, "compare with MDM and the untuned tangent-space regression, on the same folds")
}

func (r *cvRun) run(ctx context.Context, paths []string) error {
	if err := cmp.Or(r.checkReport(append(paths, r.predictions)...), r.checkOutput(predictionsOutput, r.predictions, paths...)); err != nil {
		return err
	}
	var set *dataset.Set
	err := r.readBesideBackend(func() (err error) {
		set, err = r.readWith(dataset.OpenAll, paths)
		return err
	})
	if err != nil {
		return err
	}
	r.protocol.Predictions = r.predictions != ""
	v, err := train.CrossValidate(ctx, r.be, set, r.completed(r.options), r.protocol)
	if err != nil {
		return err
	}
	if r.protocol.Calibration > 0 && !r.protocol.Supervised {
		r.hintAtLabels()
	}
	r.warn(v.Warnings...)
	v.Warnings = r.allWarnings()
	on := reportOfValidation(set, v)
	written, printed := r.writePredictions(r.predictions, v), r.print(ctx, &on)
	return cmp.Or(written, r.writeReport(ctx, on), printed)
}

func reportOfValidation(set *dataset.Set, v *train.Validation) reportOn {
	return reportOn{subject: set, evaluation: v.Evaluation, validation: v, summary: v.Folds[0].Summary,
		protocol: v.Question + " " + v.Protocol + "."}
}

// validationJSON has the patterns too. They are an empty list where they are withheld.
type validationJSON struct {
	*train.Validation
	Patterns []train.Sources `json:"patterns"`
	Withheld string          `json:"patterns_withheld,omitempty"`
}

// validationJSON never loses the scores for the patterns' sake.
func (a *app) validationJSON(ctx context.Context, on *reportOn) validationJSON {
	result := validationJSON{Validation: on.validation, Patterns: []train.Sources{}}
	if err := a.explain(ctx, on); err != nil {
		result.Withheld = "they could not be computed: " + a.spelling.of(err.Error())
		return result
	}
	result.Patterns, result.Withheld = append(result.Patterns, on.explanation.Sources...), on.explanation.Withheld
	return result
}

func (r *cvRun) print(ctx context.Context, on *reportOn) error {
	if r.json {
		return r.printJSON(r.validationJSON(ctx, on))
	}
	v := on.validation
	r.say("%s\n%s", v.Protocol, v.Question)
	if len(v.Folds) <= mostFoldsShown {
		r.printTable(foldsTable(v))
	}
	if err := r.printEvaluation(v.Evaluation); err != nil {
		return err
	}
	if v.Baselines != nil || v.ConfoundsOnly != nil {
		r.printTable(comparisonsTable(v))
		r.say("%s", comparisonsNote(v))
	}
	if v.Permutations > 0 {
		r.say("%s", pValueLine(v))
	}
	return nil
}

func pValueLine(v *train.Validation) string {
	return "p = " + quantity(v.PValue) + ", from " + strconv.Itoa(v.Permutations) + " permutations"
}

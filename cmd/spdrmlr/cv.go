package main

import (
	"bytes"
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/atomicfile"
	"github.com/spdrmlr/spdrmlr/internal/flagset"
	"github.com/spdrmlr/spdrmlr/internal/page"
	"github.com/spdrmlr/spdrmlr/internal/results"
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
	flagset.Protocol(flags, &r.protocol)
	flags.StringVar(&r.predictions, "predictions", "", "write each held-out prediction to `FILE.csv`, with its id, group, fold and true label")
	a.reportFlags(flags)
	a.jsonFlag(flags)
	flagset.Training(flags, &r.options)
	flagset.Data(flags, &a.reading, &a.predicting.SkipBad)
	return command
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
	on := results.OfValidation(set, v)
	written, printed := r.writePredictions(r.predictions, v), r.print(ctx, v, on)
	return cmp.Or(written, r.writeReport(ctx, on), printed)
}

func (r *cvRun) print(ctx context.Context, v *train.Validation, on *results.Results) error {
	if r.json {
		return r.printJSON(on.JSON(ctx, r.be))
	}
	r.say("%s\n%s", v.Protocol, v.Question)
	if len(v.Folds) <= results.MostFoldsShown {
		r.printTable(results.FoldsTable(v))
	}
	if err := r.printEvaluation(v.Evaluation); err != nil {
		return err
	}
	if v.Baselines != nil || v.ConfoundsOnly != nil {
		r.printTable(results.ComparisonsTable(v))
		r.say("%s", results.ComparisonsNote(v))
	}
	if v.Permutations > 0 {
		r.say("%s", results.PValueLine(v))
	}
	return nil
}

var predictionsOutput = output{"--predictions", "a table of held-out predictions", func(path string) bool {
	return bytes.HasPrefix(page.HeadOf(path), []byte(results.HeldOutStart))
}}

func (a *app) writePredictions(path string, v *train.Validation) error {
	if path == "" {
		return nil
	}
	text, err := results.HeldOutCSV(v, page.AsText)
	if err != nil {
		return err
	}
	return a.wrote("predictions", path, atomicfile.Write(path, text))
}

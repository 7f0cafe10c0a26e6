package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/flagset"
	"github.com/spdrmlr/spdrmlr/internal/format/bids"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

type predictRun struct {
	*app
	withIDs         bool
	live            models.StreamOptions
	hasSeveralFiles bool
}

func predictCommand(a *app) *cobra.Command {
	r := &predictRun{app: a}
	command := &cobra.Command{
		Use:   "predict MODEL DATA...",
		Short: "Print each matrix's label and probabilities, or its targets, as CSV",
		Long: "Print each matrix's label and probabilities, or its targets, as CSV.\n" +
			"A recording is answered at the model's events, or with --every all along, just as `spdrmlr stream` would answer it.",
		Args: takes(2, many),
		RunE: func(command *cobra.Command, args []string) error { return r.run(command.Context(), args[0], args[1:]) },
	}
	command.Flags().BoolVar(&r.withIDs, "with-ids", false,
		"put each row's id first: from its id column, or else its file, or else its index from 0")
	flagset.Predicting(command.Flags(), &a.predicting)
	flagset.Live(command.Flags(), &r.live)
	flagset.Data(command.Flags(), &a.reading, &a.predicting.SkipBad)
	return command
}

func (r *predictRun) run(ctx context.Context, model string, paths []string) error {
	m, err := r.loadModel(model)
	if err != nil {
		return err
	}
	defer m.Close()
	if r.hasSeveralFiles = len(lists.Distinct(paths)) > 1; isFolder(paths[0]) {
		files, _ := bids.Find(paths[0]) // Reading will report what is wrong with it.
		r.hasSeveralFiles = r.hasSeveralFiles || len(files) > 1
	}
	if r.live != (models.StreamOptions{}) {
		return r.replay(ctx, m, paths)
	}
	set, err := r.readWith(m.OpenAll, paths)
	if err != nil {
		return err
	}
	r.ignoreForModel(m.Spec(), set)
	r.ignoreForPrediction(m.Spec(), set.Times != nil)
	return r.predict(ctx, m, set)
}

func (r *predictRun) predict(ctx context.Context, m *models.Model, set *dataset.Set) error {
	columns := answerColumns{id: r.withIDs, time: set.Times != nil, file: set.Times != nil && r.hasSeveralFiles}
	sheet := newAnswerSheet(r.stdout, m.Spec(), columns)
	result, err := m.PredictEach(ctx, set, r.predicting, func(first int, rows []models.Prediction) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			answer, file := models.Answer{Prediction: rows[i]}, ""
			if columns.time {
				answer.Time, file = set.Times[first+i], set.Origins[first+i].Recording
			}
			err = sheet.write(set.ID(first+i), file, answer)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.warn(result.Warnings...)
	return sheet.flush()
}

func (r *predictRun) replay(ctx context.Context, m *models.Model, paths []string) error {
	const forRecordings = "--every, --reject, --adapt and --smooth are for a recording, and a model that was trained on recordings or " +
		"with --rate; `spdrmlr stream` takes them with matrices too"
	if m.Spec().Windowing == nil {
		return errors.New(forRecordings)
	}
	r.ignoreForPrediction(m.Spec(), true)
	r.ignore("a replay estimates its covariances as the model's training did", "estimator")
	r.ignore("the ids of a replay are its files and times", "id-column")
	if r.live.Every > 0 {
		r.ignore("--every answers all along", "events")
	}
	r.live.PredictOptions = r.predicting
	sheet := newAnswerSheet(r.stdout, m.Spec(), answerColumns{id: r.withIDs, file: r.hasSeveralFiles, time: true, outlier: r.live.Reject > 0})
	warnings, err := m.ReplayAll(ctx, paths, r.reading, r.live, func(file string, answer models.Answer) error {
		return sheet.write(fmt.Sprintf("%s@%.3f", filepath.Base(file), answer.Time), file, answer)
	})
	if errors.Is(err, dataset.ErrNotARecording) {
		return errors.New(forRecordings)
	}
	if err != nil {
		return err
	}
	r.warn(warnings...)
	return sheet.flush()
}

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/flagset"
	"github.com/spdrmlr/spdrmlr/models"
)

type predictRun struct {
	*app
	withIDs bool
	live    models.StreamOptions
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
	hasConfounds := m.Spec().Confounds != nil // which only rows have, and no replay
	if hasConfounds && r.live != (models.StreamOptions{}) {
		return errors.New("a model that removes confounds is answered at its events alone; `spdrmlr stream` takes the flags for live answers")
	}
	if r.reading.Windowing = m.Spec().Windowing; r.reading.Windowing != nil && !hasConfounds {
		if recordings, err := dataset.OpenRecordings(paths, r.reading); err == nil {
			return r.replay(ctx, m, recordings)
		} else if !errors.Is(err, dataset.ErrNotARecording) {
			return err
		}
	}
	if r.live != (models.StreamOptions{}) {
		return errors.New("--every, --reject, --adapt and --smooth are for a recording, and a model that was trained on recordings or with " +
			"--rate; `spdrmlr stream` takes them with matrices too")
	}
	set, err := r.readWith(m.OpenAll, paths)
	if err != nil {
		return err
	}
	return r.predict(ctx, m, set)
}

func (r *predictRun) predict(ctx context.Context, m *models.Model, set *dataset.Set) error {
	columns := answerColumns{id: r.withIDs, time: set.Times != nil}
	sheet := newAnswerSheet(r.stdout, m.Spec(), columns)
	result, err := m.PredictEach(ctx, set, r.predicting, func(first int, rows []models.Prediction) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			answer := models.Answer{Prediction: rows[i]}
			if columns.time {
				answer.Time = set.Times[first+i]
			}
			err = sheet.write(set.ID(first+i), "", answer)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.warn(result.Warnings...)
	return sheet.flush()
}

func (r *predictRun) replay(ctx context.Context, m *models.Model, recordings []*dataset.Recording) error {
	w, err := m.Spec().Windowing.With(r.reading)
	if err != nil {
		return err
	}
	if r.live.PredictOptions = r.predicting; r.live.Every == 0 {
		if err := w.FindsEventsIn(recordings); err != nil {
			return fmt.Errorf("%w\n--events names others, and --every SECONDS answers all along", err)
		}
	}
	columns := answerColumns{id: r.withIDs, file: len(recordings) > 1, time: true, outlier: r.live.Reject > 0}
	sheet := newAnswerSheet(r.stdout, m.Spec(), columns)
	for _, recording := range recordings {
		warnings, err := m.Replay(ctx, recording, w.Events, r.live, func(answer models.Answer) error {
			return sheet.write(fmt.Sprintf("%s@%.3f", filepath.Base(recording.Source), answer.Time), recording.Source, answer)
		})
		if err != nil {
			return err
		}
		r.warn(warnings...)
	}
	return sheet.flush()
}

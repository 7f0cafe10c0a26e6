package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/internal/front/flagset"
	"github.com/spdrmlr/spdrmlr/internal/front/live"
	"github.com/spdrmlr/spdrmlr/models"
)

type streamRun struct {
	*app
	live   models.StreamOptions
	binary string
}

func streamCommand(a *app) *cobra.Command {
	r := &streamRun{app: a}
	command := &cobra.Command{
		Use:   "stream MODEL",
		Short: "Answer each JSON line of stdin at once, for live use",
		Long: "Answer each JSON line of stdin at once, for live use.\n" +
			"A line is a list of rows: a matrix if it is square, and otherwise a window of channels by time.\n" +
			`{"matrix": …} or {"window": …} says which. It may carry an "id", which comes back, its "channels" and its "group".` + "\n" +
			`{"samples": …} has any number of new samples, as channels by time. They are answered --every so often, and one window` + "\n" +
			`after a line's "event". The line on stderr before "ready" gives the channels, rate, unit and classes.`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return r.run(args[0]) },
	}
	flagset.Predicting(command.Flags(), &a.predicting)
	flagset.Live(command.Flags(), &r.live)
	command.Flags().StringVar(&r.binary, "binary", "", "read interleaved little-endian samples of this `TYPE` instead of JSON: float32")
	return command
}

func (r *streamRun) run(path string) error {
	m, err := r.loadModel(path)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := r.checkBinary(m.Spec()); err != nil {
		return err
	}
	if m.Spec().Windowing == nil && r.live.Adapt+r.live.Smooth == 0 {
		r.ignore("this model takes no samples, and answers every line", "every")
	}
	r.live.PredictOptions = r.predicting
	server, err := live.Start(m, r.live, r.stdout, r.stderr)
	if err != nil {
		return err
	}
	if r.binary != "" {
		return server.ReadBinary(r.stdin)
	}
	return server.ReadLines(r.stdin)
}

func (r *streamRun) checkBinary(spec models.Spec) error {
	switch {
	case r.binary == "":
		return nil
	case !strings.EqualFold(r.binary, "float32"):
		return fmt.Errorf("--binary %s: the type must be float32", r.binary)
	case spec.Windowing == nil:
		return errors.New("--binary needs a model that was trained on recordings, or on trials with --rate")
	case spec.Confounds != nil:
		return errors.New("--binary carries no confounds, which this model needs; send JSON")
	case spec.Step(r.live.Every) == 0:
		return errors.New("--binary carries no events, so it needs --every SECONDS")
	}
	return nil
}

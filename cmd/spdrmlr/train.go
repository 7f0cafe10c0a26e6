package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gomlx/compute/dtypes"
	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

const defaultModelFile, previousModelFile = "model.safetensors", "model.previous.safetensors"

type trainRun struct {
	*app
	options                     train.Options
	example                     bool
	out                         string
	test, testLabels, testGroup string
	keepsPrevious               bool
}

func trainCommand(a *app) *cobra.Command {
	r := &trainRun{app: a}
	command := &cobra.Command{
		Use:   "train DATA",
		Short: "Search for the best model, fit it and save it",
		Long:  "Search for the best model, fit it and save it.\nWhatever a flag fixes leaves the search, and --metric with --l2 skips it.",
		Args:  takes(0, 1),
		RunE:  func(command *cobra.Command, args []string) error { return r.run(command.Context(), args) },
	}
	flags := command.Flags()
	flags.BoolVar(&r.example, "example", false, "use the embedded Japanese Vowels data; saves only with --out")
	flags.StringVar(&r.test, "test", "", "`DATA` to score the model on, read with the same flags")
	flags.StringVar(&r.testLabels, "test-labels", "", "--labels `FILE` for the test data")
	flags.StringVar(&r.testGroup, "test-groups", "", "--groups `FILE` for the test data")
	flags.StringVar(&r.out, "out", "", "the model's `FILE` (default "+defaultModelFile+")")
	a.reportFlag(flags)
	a.jsonFlag(flags)
	trainingFlags(flags, &r.options)
	a.dataFlags(flags)
	return command
}

func (r *trainRun) run(ctx context.Context, args []string) error {
	if r.example == (len(args) == 1) {
		return errors.New("usage: spdrmlr train DATA, or spdrmlr train --example")
	}
	if err := r.checkOutputs(args); err != nil {
		return err
	}
	opened := make(chan error, 1)
	go func() { opened <- r.openBackend() }() // both take a while, on one core each
	set, test, err := r.read(args)
	if err == nil {
		err = <-opened
	}
	if err != nil {
		return err
	}
	m, summary, err := train.Fit(ctx, r.be, set, r.completed(r.options))
	if err != nil {
		return err
	}
	defer m.Close()
	r.warn(summary.Warnings...)
	if err := r.save(m); err != nil {
		return err
	}
	onTrain, err := train.Evaluate(ctx, m, set, r.predicting)
	var onTest *train.Evaluation
	if err == nil && test != nil {
		if onTest, err = train.Evaluate(ctx, m, test, r.predicting); err == nil {
			r.warn(onTest.Warnings...)
		}
	}
	if err != nil && r.out != "" {
		return fmt.Errorf("the model is saved in %s, but was not scored: %w", r.out, err)
	}
	if err != nil {
		return err
	}
	if err := r.print(m.Spec(), summary, onTrain, onTest); err != nil {
		return err
	}
	page := reportOn{subject: test, evaluation: onTest, summary: summary}
	if test == nil {
		page = reportOn{subject: set, evaluation: onTrain, summary: summary,
			protocol: "These are the matrices that the model was trained on, so the scores are optimistic: --test or `spdrmlr cv` gives fair ones."}
	}
	return r.writeReport(ctx, page)
}

func (r *trainRun) checkOutputs(args []string) error {
	if r.out == "" && !r.example {
		r.out = defaultModelFile
		if _, err := os.Stat(r.out); err == nil {
			r.keepsPrevious = true
			fmt.Fprintf(r.stderr, "%s already exists: when training ends it will be replaced, and kept as %s. --out names another file\n", r.out, previousModelFile)
		}
	}
	inputs := append([]string{r.test, r.testLabels, r.testGroup}, args...)
	return cmp.Or(r.checkOutput("--out", r.out, inputs...), r.checkOutput("--report", r.report, append(inputs, r.out)...))
}

// read opens the test data too, so that its faults come to light before training.
func (r *trainRun) read(args []string) (set, test *dataset.Set, err error) {
	if r.example {
		fmt.Fprintln(r.stderr, "data:", dataset.ExampleCredit)
		set, test, err = dataset.Example()
	} else {
		set, err = dataset.Open(args[0], r.reading)
	}
	if err != nil || r.test == "" {
		return set, test, err
	}
	options := r.reading
	options.Labels, options.Groups, options.Estimator = r.testLabels, r.testGroup, cmp.Or(set.Estimator, options.Estimator)
	if options.RecenterBy = set.SessionsKey; r.reading.Labels != "" && r.testLabels == "" {
		options.LabelColumn, options.GroupColumn = "", ""
	}
	if test, err = dataset.Open(r.test, options); err == nil {
		if err = test.CheckLabelled(); err != nil {
			err = fmt.Errorf("%w (for --test, the flags are --test-labels and --test-groups)", err)
		}
	}
	if err == nil && test.Size != set.Size && (test.Channels == nil || set.Channels == nil) {
		err = fmt.Errorf("%s has %d×%[2]d matrices, but %s has %d×%[4]d; test on the channels that are trained on", test.Name(), test.Size, set.Name(), set.Size)
	}
	return set, test, err
}

func (r *trainRun) save(m *models.Model) error {
	if r.out == "" {
		return nil
	}
	if r.keepsPrevious {
		if err := os.Rename(r.out, previousModelFile); err != nil {
			return err
		}
	}
	return m.Save(r.out)
}

type trainJSON struct {
	models.Architecture
	L2               float64 `json:"l2"`
	LearnedReference bool    `json:"learned_reference"`
	Recentred        bool    `json:"recentred"`
	ClassWeight      string  `json:"class_weight"`
	Backend          string  `json:"backend"`
	Kernel           string  `json:"kernel"`
	DType            string  `json:"dtype"`
	Converged        bool    `json:"converged"`

	// These are null where they do not apply.
	TrainAccuracy *train.Score `json:"train_accuracy"`
	TestAccuracy  *train.Score `json:"test_accuracy"`
	CVAccuracy    *train.Score `json:"cv_accuracy"`
	CVLogLoss     *train.Score `json:"cv_log_loss"`

	TrainR2  *train.Score `json:"train_r2,omitempty"`
	TrainMAE *train.Score `json:"train_mae,omitempty"`
	TestR2   *train.Score `json:"test_r2,omitempty"`
	TestMAE  *train.Score `json:"test_mae,omitempty"`
	CVR2     *train.Score `json:"cv_r2,omitempty"`

	Test       *train.Evaluation `json:"test,omitempty"`
	Candidates []train.Candidate `json:"candidates"`
	Note       string            `json:"note,omitempty"`
	Out        string            `json:"out,omitempty"`
	Warnings   []string          `json:"warnings"`
}

func orNull(s train.Score) *train.Score {
	if s.IsZero() {
		return nil
	}
	return &s
}

func (r *trainRun) print(spec models.Spec, s *train.Summary, onTrain, onTest *train.Evaluation) error {
	info, err := backend.Describe(r.be, dtypes.MapOfNames[spec.DType], len(spec.Conditioning.Kept))
	if err != nil {
		return err
	}
	if w := s.Winner; r.json {
		result := trainJSON{
			Architecture: w.Architecture, L2: w.L2, LearnedReference: w.LearnedReference, Recentred: w.Recentred, ClassWeight: s.ClassWeight,
			Backend: info.Platform, Kernel: info.Kernel, DType: spec.DType, Converged: s.Converged,
			TrainAccuracy: orNull(onTrain.Accuracy), TrainR2: orNull(onTrain.R2), TrainMAE: orNull(onTrain.MAE),
			CVAccuracy: orNull(w.Accuracy), CVLogLoss: orNull(w.LogLoss), CVR2: orNull(w.R2),
			Test: onTest, Candidates: s.Candidates, Out: r.out, Warnings: r.allWarnings(),
		}
		if onTest != nil {
			result.TestAccuracy, result.TestR2, result.TestMAE = orNull(onTest.Accuracy), orNull(onTest.R2), orNull(onTest.MAE)
		}
		if len(s.Candidates) > 0 {
			result.Note = optimismNote
		}
		return r.printJSON(result)
	}
	r.printSearch(s, spec.Classes == nil)
	r.say("model: %s (%s on %s, %s solver)", s.Winner, spec.DType, info.Platform, info.Solver)
	if s.Winner.Recentred {
		r.say("for groups with no stored mean: %s", s.Plain)
	}
	r.say("%s", scoresLine("train ", onTrain.Scores))
	if onTest != nil {
		r.say("%s", scoresLine("test ", onTest.Scores))
		r.printRecentred(onTest)
	}
	if r.out != "" {
		r.say("saved in %s", r.out)
	}
	return nil
}

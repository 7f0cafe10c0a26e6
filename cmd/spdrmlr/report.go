package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/report"
	"github.com/spdrmlr/spdrmlr/train"
)

// reportOn is what a report is about. The summary and the validation may be nil.
type reportOn struct {
	subject     *dataset.Set
	evaluation  *train.Evaluation
	explanation *train.Explanation // nil until it is needed
	summary     *train.Summary
	validation  *train.Validation
	protocol    string
	// isOptimistic holds for scores of the training rows.
	isOptimistic bool
}

func (a *app) explain(ctx context.Context, on *reportOn) (err error) {
	if on.explanation == nil {
		on.explanation, err = on.evaluation.Explain(ctx, a.be)
	}
	return err
}

func (a *app) writeReport(ctx context.Context, on reportOn) error {
	if a.report == "" && a.figures == "" {
		return nil
	}
	page, err := a.page(ctx, on, commandLine(a.args))
	if err != nil {
		return err
	}
	if a.report != "" {
		err = a.wrote("report", a.report, page.Write(a.report))
	}
	if a.figures != "" {
		err = cmp.Or(err, a.wrote("figures", a.figures, page.WriteFigures(a.figures)))
	}
	return err
}

// wrote tells how writing went.
func (a *app) wrote(what, path string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	fmt.Fprintln(a.stderr, what, "in", path)
	return nil
}

// page shows source, which is what the user typed.
func (a *app) page(ctx context.Context, on reportOn, source string) (page report.Page, err error) {
	if err := a.explain(ctx, &on); err != nil {
		return page, err
	}
	info, err := backend.Describe(a.be, dtypes.Float32, on.subject.Size)
	if err != nil {
		return page, err
	}
	subtitle := fmt.Sprintf("%d matrices of %d×%[2]d scored", on.evaluation.Count, on.subject.Size)
	page = report.Page{Subject: on.subject.Name(), Subtitle: subtitle}
	warnings := a.warnings
	if on.summary != nil && on.validation == nil {
		page.Subtitle += ", by " + on.summary.Winner.String()
		warnings = lists.Distinct(slices.Concat(a.spelling.all(on.summary.Warnings), warnings))
	}
	if len(warnings) == 0 {
		warnings = []string{"None."}
	}
	methods := on.evaluation.Methods
	if on.isOptimistic {
		methods += " The scores are of the training matrices themselves, and so are optimistic."
	}
	page.Sections = slices.Concat(on.scoreSections(), on.patternSections(), on.partSections(), on.trainingSections(), []report.Section{
		tangentSection(on.evaluation, on.explanation),
		{Title: "Warnings", Items: warnings},
		{
			Title: "To reproduce", Code: source,
			Note: fmt.Sprintf("Versions: spdrmlr %s; %s backend, %s solver.", version(), info.Platform, info.Solver),
		},
		{Title: "Methods", Wide: true, Text: methods},
	})
	return page, nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine quotes the arguments for a POSIX shell.
func commandLine(args []string) string {
	words := []string{"spdrmlr"}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

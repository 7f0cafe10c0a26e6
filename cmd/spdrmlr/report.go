package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/front/results"
)

func (a *app) writeReport(ctx context.Context, scored *results.Results) error {
	if a.report == "" && a.figures == "" {
		return nil
	}
	report, err := scored.Page(ctx, a.be, commandLine(a.args), a.warnings)
	if err != nil {
		return err
	}
	if a.report != "" {
		err = a.wrote("report", a.report, report.Write(a.report))
	}
	if a.figures != "" {
		err = cmp.Or(err, a.wrote("figures", a.figures, report.WriteFigures(a.figures)))
	}
	return err
}

// wrote tells the user where something was written, or returns err with the path.
func (a *app) wrote(what, path string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	fmt.Fprintln(a.stderr, what, "in", path)
	return nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine returns the spdrmlr command with these arguments, quoted for a POSIX shell.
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

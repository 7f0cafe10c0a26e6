package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// A spelling turns the Go names in the library's errors and warnings into what a user of the command types.
// It has each flag's name under its letters alone, which are those of its option.
type spelling map[string]string

var optionName = regexp.MustCompile(`\b(?:Options|PredictOptions|Protocol)\.(\w+)( = )?`)

var functionNames = strings.NewReplacer(
	"train.Fit", "`spdrmlr train`",
	"train.CrossValidate", "`spdrmlr cv`",
	"Model.Calibrate", "`spdrmlr calibrate`",
	"models.Inspector", "`spdrmlr inspect`",
	"models.ImportTorch", "`spdrmlr import`",
	"as the layer's prefix", "--prefix",
	"backend.OpenPlugin", "--plugin",
	`backend.Open("cpu")`, "--backend cpu",
	`backend.Open("go")`, "--backend go",
)

func spellingOf(root *cobra.Command) spelling {
	s := spelling{}
	for _, command := range root.Commands() {
		command.Flags().VisitAll(func(f *pflag.Flag) { s[strings.ReplaceAll(f.Name, "-", "")] = f.Name })
	}
	return s
}

func (s spelling) of(text string) string {
	return optionName.ReplaceAllStringFunc(functionNames.Replace(text), func(match string) string {
		parts := optionName.FindStringSubmatch(match)
		flag, known := s[strings.ToLower(parts[1])]
		switch {
		case !known:
			return match
		case parts[2] != "":
			return "--" + flag + " "
		}
		return "--" + flag
	})
}

func (s spelling) all(texts []string) []string { return lists.Map(texts, s.of) }

// A spelledError has the command's words for another.
type spelledError struct {
	text string
	error
}

func (e spelledError) Error() string { return e.text }
func (e spelledError) Unwrap() error { return e.error }

package main

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// A spelling turns the Go names in the library's errors and warnings into what a user types.
type spelling struct {
	// flags has each flag's name under its letters alone, which are those of its option.
	flags map[string]string
	dialect
}

// A dialect is the command's words, or Python's.
type dialect struct {
	phrases *strings.Replacer
	// option writes a flag and what follows its name, which is " = value" or nothing.
	option func(flag, value string) string
}

var optionName = regexp.MustCompile(`\b(?:Options|PredictOptions|StreamOptions|Protocol)\.(\w+)(?: = (""|[\w.,=+-]*\w)?)?`)

var shell = dialect{
	phrases: strings.NewReplacer(
		"train.Fit", "`spdrmlr train`",
		"train.CrossValidate", "`spdrmlr cv`",
		"Model.Calibrate", "`spdrmlr calibrate`",
		"models.Inspector", "`spdrmlr inspect`",
		"models.ImportTorch", "`spdrmlr import`",
		"; read it with Model.Open", "",
		"as the layer's prefix", "--prefix",
		"backend.OpenPlugin", "--plugin",
		`backend.Open("cpu")`, "--backend cpu",
		`backend.Open("go")`, "--backend go",
	),
	option: func(flag, value string) string { return "--" + flag + strings.Replace(value, " = ", " ", 1) },
}

var python = dialect{
	phrases: strings.NewReplacer(
		"train.Fit or models.ImportTorch made, before the data", "save or the command wrote",
		"train.CrossValidate", "cross_validate",
		"Model.Calibrate", "calibrate",
		"models.Inspector", "the command's inspect",
		"backend.OpenPlugin", "plugin",
		`backend.Open("cpu")`, `backend="cpu"`,
		`backend.Open("go")`, `backend="go"`,
		"Options.Task = regress", "SPDRegressor",
		"Options.Task = classify", "SPDClassifier",
		"Options.LabelColumn or Options.YKey", "y",
		"Options.Labels = FILE", "y",
		"Options.Channels = FILE", "channels",
		"as a column or key, or with Options.Covariates = FILE", "as a column of confounds",
		"PredictOptions.Group names", "groups names",
		"Options.Events = T1=left,T2=right", `events={"T1": "left", "T2": "right"}`,
		"Options.Window = 0.5,3.5", "window=(0.5, 3.5)",
		"; read it with Model.Open", "",
	),
	option: func(flag, value string) string {
		if value, given := strings.CutPrefix(value, " = "); given {
			return strings.ReplaceAll(flag, "-", "_") + "=" + pythonValue(value)
		}
		return strings.ReplaceAll(flag, "-", "_")
	},
}

func pythonValue(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err == nil || text == "" || text == `""` {
		return text
	}
	return strconv.Quote(text)
}

func spellingOf(root *cobra.Command) spelling {
	s := spelling{map[string]string{}, shell}
	for _, command := range root.Commands() {
		command.Flags().VisitAll(func(f *pflag.Flag) { s.flags[strings.ReplaceAll(f.Name, "-", "")] = f.Name })
	}
	return s
}

func (s spelling) of(text string) string {
	return optionName.ReplaceAllStringFunc(s.phrases.Replace(text), func(match string) string {
		name := optionName.FindStringSubmatch(match)[1]
		flag, known := s.flags[strings.ToLower(name)]
		if !known {
			return match
		}
		_, value, _ := strings.Cut(match, "."+name)
		return s.option(flag, value)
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

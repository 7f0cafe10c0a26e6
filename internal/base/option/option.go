// Package option lets a message refer to an option or an action without knowing who reads it. Each value here prints as its reader
// would type it: Options.Axes in Go, --axes in the command, and axes in Python.
//
// A process has one kind of reader, so the spelling is set once for all of it, as a language is.
//
// It may import only internal/base.
package option

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Reader is the interface through which the user sees messages: Go, the command or Python.
type Reader int32

// These are the readers. Go is the default.
const (
	Go Reader = iota
	Command
	Python
)

var reader atomic.Int32

// SpellFor sets the reader of all later messages. The command and the Python worker call it as they start.
func SpellFor(r Reader) { reader.Store(int32(r)) }

// A Phrase is a piece of a message, as it is spelt in Go, in the command and in Python.
type Phrase struct{ Go, Command, Python string }

// String returns the spelling that SpellFor has chosen.
func (p Phrase) String() string { return []string{p.Go, p.Command, p.Python}[reader.Load()] }

// An Option is a field in Go, a flag of the command, and a parameter in Python.
type Option struct{ Phrase }

// All lists every option.
var All []Option

// define adds an option to All. Its Python parameter is the flag with underscores, unless another is given.
func define(field, flag string, parameter ...string) Option {
	o := Option{Phrase{field, "--" + flag, append(parameter, strings.ReplaceAll(flag, "-", "_"))[0]}}
	All = append(All, o)
	return o
}

// Is returns the option with a value, such as --axes Ntc.
func (o Option) Is(value any) Phrase {
	text := fmt.Sprint(value)
	inPython := strconv.Quote(text)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		inPython = text
	}
	if text == "" {
		text = `""`
	}
	return Phrase{o.Go + " = " + text, o.Command + " " + text, o.Python + "=" + inPython}
}

// File returns the option with a file for its value. Python takes the values themselves.
func (o Option) File() Phrase { return Phrase{o.Go + " = FILE", o.Command + " FILE", o.Python} }

// LazyError returns an error whose text is formatted only when it is printed. Package-level errors need that, because they
// are created before SpellFor is called.
func LazyError(format string, args ...any) error { return &text{format, args} }

type text struct {
	format string
	args   []any
}

func (t *text) Error() string { return fmt.Sprintf(t.format, t.args...) }

// Ignored returns a warning for each option that is set, which says that it has no effect and why.
func Ignored(because string, isSet map[Option]bool) (warnings []string) {
	for _, o := range All {
		if isSet[o] {
			warnings = append(warnings, fmt.Sprintf("%s is ignored, as %s", o, because))
		}
	}
	return warnings
}

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/gomlx/compute"
	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// An app is one run of the program: its streams, and the flags that several commands share.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	flags          *pflag.FlagSet // of the command that runs

	backendName, plugin string
	be                  compute.Backend
	reading             dataset.Options
	predicting          models.PredictOptions
	json                bool
	report, figures     string
	warnings            []string
}

// openPlugin is a variable so that tests can share one backend, and with it the compiled graphs, among their many runs.
var openPlugin = backend.OpenPlugin

func (a *app) openBackend() (err error) {
	defer message.Catch(&err)
	debug.SetMemoryLimit(a.heapLimit())
	a.be, err = openPlugin(a.backendName, a.plugin)
	return err
}

// heapLimit is half of what the program itself leaves. XLA's buffers, which are beyond Go's sight, get the other.
func (a *app) heapLimit() int64 {
	const least = 96 << 20
	return max((cmp.Or(a.reading.MaxMemory, dataset.DefaultMaxMemory())-plan.ProgramBytes)/2, least)
}

// paceCollector keeps garbage from doubling the memory that large data takes, and spares small data many collections.
// Numbers cost the collector next to nothing.
func (a *app) paceCollector(set *dataset.Set) {
	const garbage, leastPercent, mostPercent = 64 << 20, 10, 300
	bytes := set.Bytes() + 8*task.SamplesHeld(set)
	if bytes > garbage {
		keepTrimming()
	}
	// A limit below what the rows take would keep the collector running all the time.
	debug.SetMemoryLimit(max(a.heapLimit(), bytes+bytes*leastPercent*3/200))
	collectAt(min(max(int(100*garbage/max(1, bytes)), leastPercent), mostPercent))
}

// collectAt sets the collector's percentage, unless the user has.
func collectAt(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}

func (a *app) loadModel(path string) (*models.Model, error) {
	if err := a.openBackend(); err != nil {
		return nil, err
	}
	return models.Load(a.be, path)
}

// readWith reads DATA, and says at once what there is to say of it, before any long work.
func (a *app) readWith(open func([]string, dataset.Options) (*dataset.Set, error), paths []string) (*dataset.Set, error) {
	restore := func() {}
	if a.reading.Events != nil || a.reading.Every > 0 { // the size of a recording's windows is known only afterwards
		const whileCutting = 20
		restore = collectAt(whileCutting)
	}
	set, err := open(paths, a.reading)
	restore()
	if err != nil {
		return nil, err
	}
	a.warn(set.Warnings...)
	a.paceCollector(set)
	a.ignoreForMatrices(set)
	return set, nil
}

// readBesideBackend opens the backend meanwhile: both take a while, on one core each.
func (a *app) readBesideBackend(read func() error) error {
	opened := make(chan error, 1)
	go func() { opened <- a.openBackend() }()
	if err := read(); err != nil {
		return err
	}
	return <-opened
}

// withModelAndData runs a command whose arguments are MODEL and DATA.
func (a *app) withModelAndData(args []string, use func(*models.Model, *dataset.Set) error) error {
	m, err := a.loadModel(args[0])
	if err != nil {
		return err
	}
	defer m.Close()
	set, err := a.readWith(m.OpenAll, args[1:])
	if err != nil {
		return err
	}
	a.ignoreForModel(m.Spec(), set)
	return use(m, set)
}

// warn says each thing once, and keeps it for the JSON and the report.
func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
			fmt.Fprintln(a.stderr, "warning:", printable(warning))
		}
	}
}

func (a *app) allWarnings() []string { return append([]string{}, a.warnings...) }

func (a *app) jsonFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.json, "json", false, "print one JSON object")
}

func (a *app) reportFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.report, "report", "", "write a page of scores and charts to `FILE.html`")
	flags.StringVar(&a.figures, "figures", "", "write each chart to `DIR` as SVG, with its numbers as CSV")
}

// completed adds what the shared flags say to the options of training.
func (a *app) completed(o train.Options) train.Options {
	o.SkipBad, o.MaxMemory, o.Progress = a.predicting.SkipBad, a.reading.MaxMemory, a.progress()
	return o
}

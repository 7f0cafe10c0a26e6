package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/gomlx/compute"
	"github.com/google/renameio/v2"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/models"
)

// An app is one run of the program: its streams, and the flags that several commands share.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer

	backendName, plugin string
	be                  compute.Backend
	reading             dataset.Options
	predicting          models.PredictOptions
	json                bool
	report              string
	warnings            []string
}

func (a *app) openBackend() (err error) {
	defer guard.Catch(&err)
	// XLA's buffers are beyond Go's sight, and get the other half.
	debug.SetMemoryLimit(max(cmp.Or(a.reading.MaxMemory, dataset.DefaultMaxMemory())/2, 128<<20))
	a.be, err = backend.OpenPlugin(a.backendName, a.plugin)
	return err
}

func (a *app) loadModel(path string) (*models.Model, error) {
	if err := a.openBackend(); err != nil {
		return nil, err
	}
	return models.Load(a.be, path)
}

// withModelAndData runs a command whose arguments are MODEL and DATA.
func (a *app) withModelAndData(args []string, use func(*models.Model, *dataset.Set) error) error {
	m, err := a.loadModel(args[0])
	if err != nil {
		return err
	}
	defer m.Close()
	set, err := m.Open(args[1], a.reading)
	if err != nil {
		return err
	}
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

// checkOutput finds out, before any long work, whether a file can be written without destroying one that is read.
func (a *app) checkOutput(flag, path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	existing, statErr := os.Stat(path)
	if statErr == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("%s %s: that is a folder or a device; name a file", flag, path)
	}
	for _, input := range append(inputs, a.reading.Labels, a.reading.Groups, a.reading.Channels, a.plugin) {
		if info, err := os.Stat(input); filepath.Clean(input) == filepath.Clean(path) || err == nil && statErr == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s %s would overwrite a file that this command needs; choose another name", flag, path)
		}
	}
	trial, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return fmt.Errorf("%s %s: cannot write in the folder %s; create it, or choose another", flag, path, filepath.Dir(path))
	}
	return trial.Cleanup()
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	text := fmt.Sprintf("%s, %s", cmp.Or(info.Main.Version, "(devel)"), info.GoVersion)
	for _, module := range info.Deps {
		if name := filepath.Base(module.Path); name == "gomlx" || name == "go-xla" {
			text += fmt.Sprintf(", %s %s", name, module.Version)
		}
	}
	return text
}

package main

// Making sure that writing destroys nothing, and that a failed write is noticed.

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spdrmlr/spdrmlr/internal/data/format/statedict"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/models"
)

// An output is a kind of file that a command writes. It may replace only an empty file, or one of its own kind.
type output struct {
	flag, kind string
	isOwn      func(path string) bool
}

var (
	modelOutput   = output{"--out", "a model", isModel}
	reportOutput  = output{"--report", "a report of spdrmlr's", page.IsPage}
	weightsOutput = output{"--out", "weights that were exported", isExport}
)

func isModel(path string) bool {
	metadata, err := statedict.Metadata(path) // A model that is too new to load, or whose arrays are damaged, still has this.
	return err == nil && metadata["spdrmlr_format"] != ""
}

// isExport holds for just the three arrays of an SPDRMLR.
func isExport(path string) bool {
	const arrays, largest = 3, 1 << 30
	if info, err := os.Stat(path); err != nil || info.Size() > largest {
		return false
	}
	state, err := statedict.Read(path)
	return err == nil && len(state) == arrays && state["linear.weight"].Data != nil
}

// checkOutput finds out, before any long work, whether a file can be written. needed are the other files that the command names.
func (a *app) checkOutput(o output, path string, needed ...string) error {
	if path == "" {
		return nil
	}
	needed = append(needed, a.reading.Labels, a.reading.Groups, a.reading.Covariates, a.reading.Channels, a.reading.RecenterBy, a.plugin)
	if slices.ContainsFunc(needed, func(other string) bool { return other != "" && sameFile(path, other) }) {
		return fmt.Errorf("%s %s would overwrite a file that this command needs; choose another name", o.flag, path)
	}
	if existing, err := os.Stat(path); err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("%s %s: that is a folder or a device; name a file", o.flag, path)
	} else if err == nil && existing.Size() > 0 && !o.isOwn(path) {
		return fmt.Errorf("%s %s would overwrite a file that is not %s; choose another name, or remove that file", o.flag, path, o.kind)
	}
	trial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return fmt.Errorf("%s %s: cannot write in the folder %s; create it, or choose another", o.flag, path, filepath.Dir(path))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// checkReport does so for --report and --figures. The folder is made now, so that the other files may lie in it.
func (a *app) checkReport(needed ...string) error {
	if a.figures != "" {
		if err := page.PrepareFolder(a.figures); err != nil {
			return fmt.Errorf("--figures %s: %w", a.figures, err)
		}
	}
	return a.checkOutput(reportOutput, a.report, needed...)
}

// sameFile sees through any spelling of a path, even of a file that is yet to be written.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	folderA, nameA := filepath.Split(a)
	folderB, nameB := filepath.Split(b)
	infoA, errA = os.Stat(folderA + ".")
	infoB, errB = os.Stat(folderB + ".")
	return nameA == nameB && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// saveKeeping saves a model in place of another file, which gets the name previous. That file stays where it is
// until the new one is whole.
func saveKeeping(m *models.Model, path, previous string) error {
	whole, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(whole.Name())
	if err := errors.Join(whole.Close(), m.Save(whole.Name()), os.Chmod(whole.Name(), 0o644)); err != nil {
		return fmt.Errorf("%s stays as it was: %w", path, err)
	}
	if err := os.Rename(path, previous); err != nil {
		return err
	}
	return os.Rename(whole.Name(), path)
}

// A checkedWriter keeps its first error, so that printing need not stop the work that follows it.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	count, err := w.Writer.Write(data)
	w.err = err
	return count, err
}

// outcome is the error of a command that has printed to w. A reader that has left, as head does, is none.
func (w *checkedWriter) outcome(err error) error {
	switch {
	case err != nil && (w.err == nil || !errors.Is(err, w.err)):
		return err
	case w.err == nil || errors.Is(w.err, syscall.EPIPE):
		return nil
	}
	return fmt.Errorf("cannot write the output: %w", w.err)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

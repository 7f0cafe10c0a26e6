package main

// This file reads the DATA arguments.

import (
	"errors"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// readWith reads data with the given function, and prints its warnings at once, before any long work.
func (a *app) readWith(open func([]string, dataset.Options) (*dataset.Set, error), paths []string) (*dataset.Set, error) {
	restore := func() {}
	if a.reading.Events != nil || a.reading.Every > 0 { // The windows' size is not known yet, so allow little garbage.
		const whileCutting = 20
		restore = setGCPercent(whileCutting)
	}
	set, err := open(paths, a.reading)
	restore()
	if err != nil {
		return nil, err
	}
	a.warn(set.Warnings...)
	a.tuneCollector(set)
	a.ignoreForMatrices(set)
	return set, nil
}

// readWhileOpeningBackend calls read while the backend opens, since each takes a while and uses one core.
func (a *app) readWhileOpeningBackend(read func() error) error {
	opened := make(chan error, 1)
	go func() { opened <- a.openBackend() }()
	if err := read(); err != nil {
		return err
	}
	return <-opened
}

// readFor reads data in the way that a model's training data was read.
func (a *app) readFor(m *models.Model, paths []string) (*dataset.Set, error) {
	set, err := a.readWith(m.OpenAll, paths)
	if err == nil {
		a.ignoreForModel(m.Spec(), set)
	}
	return set, err
}

// openForReplay opens recordings that a model is to classify as if they were streamed to it.
func (a *app) openForReplay(m *models.Model, paths []string) ([]*dataset.Recording, error) {
	if a.reading.Windowing = m.Spec().Windowing; a.reading.Windowing == nil {
		return nil, errOnlyForRecordings
	}
	a.live.PredictOptions = a.predicting
	recordings, err := dataset.OpenRecordings(paths, a.reading)
	return recordings, lists.Either(errors.Is(err, dataset.ErrNotARecording), errOnlyForRecordings, err)
}

package models

// One prediction at a time.

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
)

const singleSource = "the input"

// PredictMatrix answers for one matrix, given by rows, in a single row of Predictions. group may be empty.
func (m *Model) PredictMatrix(matrix []float64, group string) (*Predictions, error) {
	return m.PredictOne(setOfMatrix(matrix), PredictOptions{Group: group})
}

func setOfMatrix(x []float64) *dataset.Set {
	return &dataset.Set{Source: singleSource, Size: matrix.Side(x), Matrices: [][]float64{x}}
}

// PredictWindow is PredictMatrix for a signal with one slice of samples to each channel. The model's embedding
// or its estimator makes the matrix.
func (m *Model) PredictWindow(window [][]float64, group string) (*Predictions, error) {
	set := &dataset.Set{Source: singleSource, Size: len(window), Trials: [][][]float64{window}}
	return m.PredictOne(set, PredictOptions{Group: group})
}

// PredictOne is PredictMatrix or PredictWindow for a set of one row, which may name its channels.
func (m *Model) PredictOne(set *dataset.Set, options PredictOptions) (*Predictions, error) {
	return m.predictOne(set, options, nil)
}

func (m *Model) predictOne(set *dataset.Set, options PredictOptions, adjust adjustment) (*Predictions, error) {
	result, err := m.predict(context.Background(), set, options, adjust)
	if errors.Is(err, ErrIndefinite) && set.Epsilon == 0 { // it may only be singular, and given in six digits
		rounded := *set
		rounded.Epsilon = 1e-6
		return m.predict(context.Background(), &rounded, options, adjust)
	}
	return result, err
}

// Warm compiles what single predictions need, so that the first is as quick as the rest. group may be empty.
func (m *Model) Warm(group string) error {
	options := PredictOptions{Group: group}
	if embedder := m.pipelines.Embedder(); embedder != nil {
		if _, err := m.PredictOne(m.standIn(noise(m.spec.Conditioning.Size, embedder.Samples())), options); err != nil {
			return err
		}
	}
	x := device.Identity(m.spec.Conditioning.Size).Data
	if _, err := m.PredictOne(m.standIn(setOfMatrix(x)), options); err != nil || m.spec.Conditioning.Shrinkage == 0 {
		return err
	}
	clear(x) // such a model's matrices are singular, and need a graph for their eigenvalues too
	x[m.spec.Conditioning.Kept[0]*(m.spec.Conditioning.Size+1)] = 1
	_, err := m.PredictOne(m.standIn(setOfMatrix(x)), options)
	return err
}

// standIn gives a made-up row the confounds that the model needs.
func (m *Model) standIn(row *dataset.Set) *dataset.Set {
	row.Covariates = map[string][]string{}
	for _, name := range m.spec.Confounds {
		row.Covariates[name] = []string{"0"}
	}
	return row
}

// noise returns a made-up trial.
func noise(channels, samples int) *dataset.Set {
	random, window := rand.New(rand.NewPCG(0, 0)), make([][]float64, channels)
	for channel := range window {
		for range samples {
			window[channel] = append(window[channel], random.NormFloat64())
		}
	}
	return &dataset.Set{Source: singleSource, Size: len(window), Trials: [][][]float64{window}}
}

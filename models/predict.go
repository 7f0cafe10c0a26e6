package models

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// PredictOptions are the command's flags of the same names.
type PredictOptions struct {
	// Group says whose data it all is, and must have a stored mean. Without it, the set's own groups are looked up.
	Group string
	// SkipBad leaves a bad matrix's Prediction empty, instead of failing.
	SkipBad bool
}

// A Prediction is the answer for one matrix. Its slices follow Spec.Outputs.
type Prediction struct {
	Outputs       []float64 // logits, or a regressor's targets; nil for a skipped matrix
	Label         string
	Probabilities []float64
}

// Predictions have a row for every matrix.
type Predictions struct {
	Rows      []Prediction
	Faults    Faults
	Recentred int // how many matrices were, on a stored mean
	Warnings  []string
}

var errClosed = errors.New("the model is closed")

// Predict answers for every matrix of a set, in chunks. A set on disk is never loaded whole.
// No matrix affects another's answer.
func (m *Model) Predict(ctx context.Context, set *dataset.Set, options PredictOptions) (result *Predictions, err error) {
	defer guard.Catch(&err)
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	if m.closed {
		return nil, errClosed
	}
	if err := set.Check(); err != nil {
		return nil, err
	}
	p := &predicting{Model: m, rows: make([]Prediction, set.Len()), notes: make([]rowNote, set.Len()), epsilon: max(set.Precision(), ops.Epsilon(m.target.DType))}
	if p.conditioning, err = m.spec.Conditioning.alignedTo(set); err != nil {
		return nil, err
	}
	if p.groups, err = m.groupsOf(set, options.Group); err != nil {
		return nil, err
	}
	if err := set.EachPiece(func(first int, piece *dataset.Set) error { return p.predictPiece(ctx, first, piece) }); err != nil {
		return nil, err
	}
	result = p.summarise(set)
	if !options.SkipBad && result.Faults != nil {
		return nil, result.Faults.Refuse()
	}
	return result, nil
}

// PredictMatrix answers for one matrix, given by rows, in a single row of Predictions. group may be empty.
func (m *Model) PredictMatrix(matrix []float64, group string) (*Predictions, error) {
	set := &dataset.Set{Size: int(math.Sqrt(float64(len(matrix)))), Matrices: [][]float64{matrix}}
	result, err := m.predictOne(set, group)
	if errors.Is(err, ErrIndefinite) { // nothing tells its precision, and it may only be singular in float32 or in six digits
		set.Epsilon = 1e-6
		return m.predictOne(set, group)
	}
	return result, err
}

// PredictWindow is PredictMatrix for a signal with one slice of samples to each channel. The model's estimator
// makes its covariance.
func (m *Model) PredictWindow(window [][]float64, group string) (*Predictions, error) {
	matrix, err := m.spec.Estimator.Covariance(window)
	if err != nil {
		return nil, err
	}
	return m.predictOne(&dataset.Set{Size: len(window), Matrices: [][]float64{matrix}, Epsilon: 0x1p-50}, group)
}

func (m *Model) predictOne(set *dataset.Set, group string) (*Predictions, error) {
	set.Source = "the input"
	result, err := m.Predict(context.Background(), set, PredictOptions{Group: group, SkipBad: true})
	if err == nil && result.Faults != nil {
		return nil, result.Faults[0].Err
	}
	return result, err
}

// Warm compiles what single predictions need, so that the first is as quick as the rest. group may be empty.
func (m *Model) Warm(group string) error {
	_, err := m.PredictMatrix(device.Identity(m.spec.Conditioning.Size).Data, group)
	return err
}

// predicting is one call of Predict.
type predicting struct {
	*Model
	conditioning Conditioning
	epsilon      float64
	groups       []int
	rows         []Prediction
	notes        []rowNote
}

type rowNote struct {
	fault  error
	rank   int
	power  float64
	shrunk bool // beyond the model's own shrinkage
}

func (p *predicting) predictPiece(ctx context.Context, first int, piece *dataset.Set) error {
	byGroup := map[int][]int{}
	for i := range piece.Matrices {
		byGroup[p.groups[first+i]] = append(byGroup[p.groups[first+i]], i)
	}
	size := p.target.ChunkSize(len(p.conditioning.Kept))
	var chunks [][]int
	for _, rows := range byGroup {
		chunks = slices.AppendSeq(chunks, slices.Chunk(rows, size))
	}
	return p.target.InChunks(ctx, len(chunks), 1, func(i, _ int) error {
		return p.predictChunk(p.conditioning, first, piece, chunks[i], size)
	})
}

// predictChunk takes rows of one group.
func (p *predicting) predictChunk(c Conditioning, first int, piece *dataset.Set, rows []int, size int) error {
	route, err := p.routeOf(p.groups[first+rows[0]])
	if err != nil {
		return err
	}
	matrices := make([][]float64, len(rows))
	for k, i := range rows {
		matrices[k] = c.Apply(piece.Matrices[i])
	}
	answers, err := route.run(matrices, len(c.Kept), size)
	if err != nil {
		return err
	}
	outputs := len(p.spec.Classes) + len(p.spec.Targets)
	for k, i := range rows {
		answer, note := answers.Row(k), &p.notes[first+i]
		s := c.diagnose(answer[2*outputs:], p.epsilon)
		note.rank, note.power = s.rank, c.power(piece.Matrices[i])
		if note.fault = c.screen(piece, i); note.fault == nil {
			note.fault = s.fault(piece, i)
		}
		switch sum := floats.Sum(answer[:outputs]); {
		case note.fault != nil:
		case s.outgrows(c) && !note.shrunk:
			note.shrunk = true
			if err := p.predictChunk(c.withShrinkage(s.shrinkage), first, piece, []int{i}, size); err != nil {
				return err
			}
		case !ops.Finite(sum):
			note.fault = fmt.Errorf("%s %w in the model's %s arithmetic: check its units and its rank", piece.Where(i), ErrNotFinite, p.spec.DType)
		default:
			p.rows[first+i] = p.prediction(slices.Clone(answer[:2*outputs]))
		}
	}
	return nil
}

func (m *Model) prediction(answer []float64) Prediction {
	count := len(answer) / 2
	result := Prediction{Outputs: answer[:count:count]}
	if m.spec.Classes != nil {
		result.Label, result.Probabilities = m.spec.Classes[floats.MaxIdx(result.Outputs)], answer[count:]
	}
	return result
}

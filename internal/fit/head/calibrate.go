package head

// Calibrating a fitted RMLR on a new subject, from a few labelled rows.

import (
	"cmp"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/person"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/layers"
)

// UsualGamma is the γ of personal.go wherever it is not searched. Subjects differ enough that their own weights should
// be penalised less than the shared ones.
const UsualGamma = 3

// unseenScale multiplies the shared logits for an unseen subject, on whom they are more confident than they should be.
const unseenScale = 0.5

// leastPenalty and mostPenalty bound the penalty of a calibration, so that a few rows can still move the weights but
// cannot send them to infinity.
const leastPenalty, mostPenalty = 1e-4, 0.1

// CalibrationPenalty returns the penalty on a new subject's departure from the shared weights: λN/γ, for a fit to N rows, kept
// within bounds.
func CalibrationPenalty(l2 float64, rows int, gamma float64) float64 {
	return min(max(l2*float64(rows)/cmp.Or(gamma, UsualGamma), leastPenalty), mostPenalty)
}

// classLogits returns how far each class's mean logits are from those of all the rows, with a row for each class. It is
// empty for a regression, for many classes, and once the vectors have been freed.
func (f *features) classLogits(w device.Array) device.Array {
	const mostClasses = 64 // The table grows with the square of their number, and is saved with the model.
	classes := len(f.Task.Outputs)
	if f.Task.Regression || classes > mostClasses || f.vectors == nil {
		return device.Array{}
	}
	logits, overall := device.Zeros(classes, classes), make([]float64, classes)
	for _, rows := range lists.Partition(f.Train.Labels) {
		mean := linalg.Average(lists.Pick(f.vectors, rows))
		own := logits.Row(f.Task.Class(f.Train, rows[0]))
		copy(own, affine(w.Data, own, mean))
		floats.AddScaled(overall, float64(len(rows))/float64(f.Train.Len()), own)
	}
	for _, row := range logits.Rows() {
		floats.Sub(row, overall)
	}
	return logits
}

// Calibrate calibrates a head on one subject's labelled rows, and returns it with weights for that subject. It starts from
// the weights that the subject had, or else from the shared ones, and fits a departure D, c from them by minimising the
// summed loss + CalibrationPenalty/2 (‖D‖² + ‖c‖²). It standardises the rows in place. recentred says that they were recentred
// on their own mean.
func (p *Problem) Calibrate(env device.Env, h Head, id person.ID, recentred bool) (Head, error) {
	start := h.layerOf(id)
	w, b := start[WeightsPath].Data, start[BiasesPath].Data
	if recentred {
		b = p.unbiased(h, b)
	}
	if !p.Task.Regression && !h.Knows(id) {
		w, b = floats.ScaleTo(make([]float64, len(w)), unseenScale, w), floats.ScaleTo(make([]float64, len(b)), unseenScale, b)
	}
	offsets := p.offsets(lists.Map(p.Train.Matrices, func(v []float64) []float64 { return affine(w, b, v) }))
	f, err := p.standardised()
	if err != nil {
		return h, err
	}
	fit := f.fitOn(env, "calibration", f.loss().departure, f.vectors, len(f.centre))
	fit.data = append(fit.data, device.PaddedTo(fit.data[0].Dims[0], offsets, len(b)))
	r, err := f.minimise(env, fit, h.CalibrationPenalty/float64(len(f.vectors)))
	if err != nil {
		return h, err
	}
	own := f.layer(r.Weights)
	floats.Add(own[WeightsPath].Data, w)
	floats.Add(own[BiasesPath].Data, b)
	return h.withPeople([]string{id.Name()}, []arrays{own}), nil
}

// unbiased returns the biases, corrected for rows that were recentred on a mix of classes other than the training
// set's, as when a class is missing.
func (p *Problem) unbiased(h Head, biases []float64) []float64 {
	biases = slices.Clone(biases)
	if logits := h.Weights[classLogitsPath]; logits.Data != nil {
		for class, count := range p.Task.Counts(p.Train) {
			floats.AddScaled(biases, float64(count)/float64(p.Train.Len()), logits.Row(class))
		}
	}
	return biases
}

// offsets takes the outputs of the starting weights, and returns what the departure's outputs are added to. A missing
// class is left out of the softmax, or it would be learned as one that never occurs. A regression has no offsets: its
// targets are replaced by its errors.
func (p *Problem) offsets(outputs [][]float64) [][]float64 {
	const never = -1e4 // a logit whose exponential is 0
	if p.Task.Regression {
		errors := *p.Train
		errors.Targets = lists.Map(errors.Targets, slices.Clone)
		for row, estimates := range outputs {
			floats.Sub(errors.Targets[row], estimates)
		}
		p.Train = &errors
		return nil
	}
	for class, count := range p.Task.Counts(p.Train) {
		for row := 0; row < len(outputs) && count == 0; row++ {
			outputs[row][class] = never
		}
	}
	return outputs
}

// departure is the objective of a calibration. Unlike the others it also penalises the biases.
func (l loss) departure(scope *model.Scope, data []*Node, l2 *Node) *Node {
	targets, rowWeights, vectors, offsets := data[0], data[1], data[2], data[3]
	outputs := Add(offsets, onFiniteVectors(scope, vectors, targets.Shape().Dim(1)))
	return Add(l.penalised(scope, outputs, targets, rowWeights, l2), penalty(l2, scope.GetVariable(layers.BiasesVariable).NodeValue(l2)))
}

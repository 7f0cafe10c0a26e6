package head

// Teaching a fitted RMLR a new person, from a few labelled rows.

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

// UsualGamma is γ wherever it is not searched. People differ enough that their own weights need more say than the shared ones.
const UsualGamma = 3

// unseenScale scales the shared logits for a stranger, of whom they are surer than they should be.
const unseenScale = 0.5

const leastPenalty, mostPenalty = 1e-4, 0.1

// Stiffness is λN/γ, kept where a few rows can still move the weights and cannot send them to infinity.
func Stiffness(l2 float64, rows int, gamma float64) float64 {
	return min(max(l2*float64(rows)/cmp.Or(gamma, UsualGamma), leastPenalty), mostPenalty)
}

// classLogits is empty for a regression, for many classes, and once the vectors are gone.
func (f *features) classLogits(w device.Array) device.Array {
	const mostClasses = 64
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

// Teach returns the head with weights for a name. It holds those that the name had, or else the shared ones, and fits their
// departure D, c to the problem's rows, under their summed loss + Stiffness/2 (‖D‖² + ‖c‖²). It changes those rows.
// recentred says that they were, on their own mean.
func (p *Problem) Teach(env device.Env, h Head, id person.ID, recentred bool) (Head, error) {
	held := h.layerOf(id)
	w, b := held[WeightsPath].Data, held[BiasesPath].Data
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
	r, err := f.minimise(env, fit, h.Stiffness/float64(len(f.vectors)))
	if err != nil {
		return h, err
	}
	own := f.layer(r.Weights)
	floats.Add(own[WeightsPath].Data, w)
	floats.Add(own[BiasesPath].Data, b)
	return h.withPeople([]string{id.Name()}, []arrays{own}), nil
}

// unbiased allows for a mean that was taken from another mix of classes than the training set's, as when one is missing.
func (p *Problem) unbiased(h Head, biases []float64) []float64 {
	biases = slices.Clone(biases)
	if logits := h.Weights[classLogitsPath]; logits.Data != nil {
		for class, count := range p.Task.Counts(p.Train) {
			floats.AddScaled(biases, float64(count)/float64(p.Train.Len()), logits.Row(class))
		}
	}
	return biases
}

// offsets takes the outputs of the weights that are held, and returns what the departure's are added to. A missing class is left
// out of the softmax, or it would be learned as one that never comes. A regression is instead left with its errors as targets.
func (p *Problem) offsets(outputs [][]float64) [][]float64 {
	const never = -1e4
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

func (l loss) departure(scope *model.Scope, data []*Node, l2 *Node) *Node {
	targets, rowWeights, vectors, offsets := data[0], data[1], data[2], data[3]
	outputs := Add(offsets, onFiniteVectors(scope, vectors, targets.Shape().Dim(1)))
	return Add(l.penalised(scope, outputs, targets, rowWeights, l2), penalty(l2, scope.GetVariable(layers.BiasesVariable).NodeValue(l2)))
}

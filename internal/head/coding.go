package head

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/task"
)

// A coding turns labels into what the loss takes: one-hot classes with their weights, or standardised targets.
// It is fitted to training rows.
type coding struct {
	task.Task
	classWeights   []float64 // with a mean of 1 over those rows
	centre, spread []float64 // of each target
}

func (p *Problem) coding() coding { return codingOf(p.Task, p.Train, p.Balanced) }

func codingOf(t task.Task, rows *dataset.Set, balanced bool) coding {
	c := coding{Task: t}
	if c.Regression {
		for k := range c.Outputs {
			centre, spread := stat.PopMeanStdDev(lists.Column(rows.Targets, k), nil)
			c.centre, c.spread = append(c.centre, centre), append(c.spread, cmp.Or(spread, 1))
		}
		return c
	}
	counts := c.Counts(rows)
	present := lists.Count(counts, func(count int) bool { return count > 0 })
	c.classWeights = lists.Map(counts, func(count int) float64 {
		if !balanced {
			return 1
		}
		return float64(rows.Len()) / float64(present*max(count, 1))
	})
	return c
}

// weights returns each row's, which sum to about 1, padded with zeros to size.
func (c coding) weights(rows *dataset.Set, size int) device.Array {
	weights := device.Zeros(size)
	for row := range rows.Len() {
		weights.Data[row] = 1 / float64(rows.Len())
		if !c.Regression {
			weights.Data[row] *= c.classWeights[c.Class(rows, row)]
		}
	}
	return weights
}

// targets returns each row's, padded with zeros to size.
func (c coding) targets(rows *dataset.Set, size int) device.Array {
	targets := device.Zeros(size, len(c.Outputs))
	for row := range rows.Len() {
		if c.Regression {
			floats.Div(floats.SubTo(targets.Row(row), rows.Targets[row], c.centre), c.spread)
		} else {
			targets.Row(row)[c.Class(rows, row)] = 1
		}
	}
	return targets
}

// labels returns the rows' targets and weights, padded to size.
func (c coding) labels(rows *dataset.Set, size int) []device.Padded {
	targets, weights := c.targets(rows, rows.Len()), c.weights(rows, rows.Len())
	return []device.Padded{device.PaddedTo(size, targets.Rows(), len(c.Outputs)), device.PaddedTo(size, weights.Rows())}
}

// batch returns matrices, targets and weights, padded to size and to be shared among the devices.
func (c coding) batch(rows *dataset.Set, size int) []device.Input {
	return []device.Input{
		device.Split(device.Stack(rows.Matrices, size, rows.Size)), device.Split(c.targets(rows, size)), device.Split(c.weights(rows, size)),
	}
}

// decode turns standardised targets back, in place. It leaves logits as they are.
func (c coding) decode(outputs []float64) []float64 {
	for k := range c.centre {
		outputs[k] = outputs[k]*c.spread[k] + c.centre[k]
	}
	return outputs
}

// inOwnUnits folds the targets' centre and spread into the last layer, in place.
func (c coding) inOwnUnits(weights arrays) arrays {
	for k, spread := range c.spread {
		floats.Scale(spread, weights[WeightsPath].Row(k))
	}
	c.decode(weights[BiasesPath].Data)
	return weights
}

// Coded returns the training rows' targets as the loss takes them, their weights with a mean of 1, and the function that takes outputs
// back to the targets' own units, in place.
func (p *Problem) Coded() (targets [][]float64, weights []float64, decode func(outputs []float64) []float64) {
	c, rows := p.coding(), p.Train.Len()
	weights = c.weights(p.Train, rows).Data
	return c.targets(p.Train, rows).Rows(), floats.ScaleTo(weights, float64(rows), weights), c.decode
}

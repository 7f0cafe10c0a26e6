package head

// Fitting one problem's rows to many sets of labels, as a permutation test does.

import (
	"runtime"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/layers"
)

// A Labelling is a problem's training rows with other labels.
type Labelling struct {
	Train    *dataset.Set
	Balanced bool
}

// Labellings are made, and their fits used, on several goroutines at once.
type Labellings struct {
	Count int
	At    func(i int) Labelling
	// Use takes the outputs for the held-out rows.
	Use func(i int, held [][]float64)
}

// FitsSideBySide is how many labellings FitEach takes as one batch.
func FitsSideBySide(outputs int) int {
	const outputsAtOnce = 32 // from which the products run at full speed
	return max(1, outputsAtOnce/outputs)
}

// FitEach fits an SPDRMLR at the fixed reference to every labelling. No label has a say in the features, which are found once.
func (p *Problem) FitEach(env job.Env, c Choice, all Labellings) error {
	f, err := p.atFixedReference(env, c.Geometry, false)
	if err != nil {
		return err
	}
	if env = forDescent(env); c.Gamma > 0 {
		return f.fitEachPersonally(env, c, all)
	}
	short := f.shortened()
	trained := f.Train.Len()
	count, size := inParts(env, trained)
	vectors, err := place(env, count, device.PaddedTo(size, short.rows[:trained], short.width))
	if err != nil {
		return err
	}
	defer vectors.free()

	fits := FitsSideBySide(len(f.Task.Outputs))
	return env.Each((all.Count+fits-1)/fits, runtime.GOMAXPROCS(0), func(env job.Env, batch int) error {
		members := lists.Range(batch*fits, min((batch+1)*fits, all.Count))
		codings, targets, weights := f.sideBySide(lists.Map(members, all.At), fits)
		labels, err := place(env, count, device.PaddedTo(size, targets, len(f.Task.Outputs), fits), device.PaddedTo(size, weights, fits))
		if err != nil {
			return err
		}
		defer labels.free()
		s := surface{name: "several", loss: f.loss(), objective: loss.several, variables: f.layerOn(short.width), parts: labels.with(vectors)}
		descents := lists.Map(lists.Range(0, fits), func(int) *descent { return s.newDescent() })
		if err := s.descend(env, c.L2, descents...); err != nil {
			return err
		}
		for k, i := range members {
			all.Use(i, lists.Map(outputsOf(s.weightsAt(descents[k].point), short.rows[trained:]), codings[k].decode))
		}
		return nil
	})
}

// sideBySide returns each labelling's coding, and for each row its targets (outputs, fits) and its weights (fits).
// A fit that has no labelling has no weight, and is over at once.
func (f *features) sideBySide(labellings []Labelling, fits int) (codings []coding, targets, weights [][]float64) {
	rows := f.Train.Len()
	targets, weights = device.Zeros(rows, len(f.Task.Outputs), fits).Rows(), device.Zeros(rows, fits).Rows()
	for fit, l := range labellings {
		c := codingOf(f.Task, l.Train, l.Balanced)
		ownTargets, ownWeights := c.targets(l.Train, rows), c.weights(l.Train, rows)
		for row := range rows {
			weights[row][fit] = ownWeights.Data[row]
			for k, target := range ownTargets.Row(row) {
				targets[row][k*fits+fit] = target
			}
		}
		codings = append(codings, c)
	}
	return codings, targets, weights
}

// several is the convex objective of each fit.
func (l loss) several(scope *model.Scope, data []*Node, l2 *Node) *Node {
	targets, rowWeights, vectors := data[0], data[1], data[2]
	outputs, fits := targets.Shape().Dim(1), targets.Shape().Dim(2)
	all := Reshape(onFeatures(scope, vectors, outputs*fits), -1, outputs, fits)
	weights := Reshape(scope.GetVariable(layers.WeightsVariable).NodeValue(l2), outputs, fits, -1)
	return Add(ReduceSum(Mul(rowWeights, l.ofRows(all, targets)), 0), penalty(l2, weights, 0, 2))
}

// fitEachPersonally takes the labellings one at a time, as each has a layer for every person already.
func (f *features) fitEachPersonally(env job.Env, c Choice, all Labellings) error {
	people, err := f.personally(env, c.Gamma)
	if err != nil {
		return err
	}
	defer people.free()
	return env.Each(all.Count, runtime.GOMAXPROCS(0), func(env job.Env, i int) error {
		l := all.At(i)
		coding := codingOf(f.Task, l.Train, l.Balanced)
		return people.minimise(env, coding, l.Train, []float64{c.L2}, func(_ *descent, weights arrays) {
			all.Use(i, lists.Map(people.heldOutputs(weights), coding.decode))
		})
	})
}

package stack

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
)

// A Reading turns answers into outputs: Gain times the answer, plus Lean times a base. For classes the outputs are logits, and the
// base is the logarithm of each class's share. For a regression the base is the targets' mean, and Lean is 1.
type Reading struct{ Gain, Lean float64 }

// Base returns that of some training rows.
func (l Lesson) Base(rows []int) []float64 {
	const absent = 1e-6 // the share of a class that they lack
	if !l.AreClasses {
		return l.Mean(rows)
	}
	return lists.Map(l.Mean(rows), func(share float64) float64 { return math.Log(max(share, absent)) })
}

// Outputs returns those of each held-out row.
func (p Pool) Outputs(answers Answers, r Reading) [][]float64 {
	rows, bases := slices.Collect(slices.Chunk(answers, len(p.Targets[0]))), p.bases()
	return lists.Map(lists.Range(0, len(rows)), func(i int) []float64 {
		return matrix.Combine([][]float64{rows[i], bases[i]}, []float64{r.Gain, r.Lean})
	})
}

func (p Pool) bases() (bases [][]float64) {
	for _, fold := range p.Folds {
		bases = append(bases, slices.Repeat([][]float64{p.Base(fold.Train)}, len(fold.Held))...)
	}
	return bases
}

// Held lists the held-out rows, in the order of their answers.
func (p Pool) Held() []int {
	return slices.Concat(lists.Map(p.Folds, func(fold resample.Fold) []int { return fold.Held })...)
}

// Read finds the reading under which some answers have the least loss.
func (p Pool) Read(answers Answers) Reading {
	if !p.AreClasses {
		truth, weights := p.truth(p.Folds)
		weighted := floats.MulTo(weights, weights, answers)
		return Reading{min(max(floats.Dot(weighted, truth)/cmp.Or(floats.Dot(weighted, answers), 1), plan.LeastSlope), plan.MostSlope), 1}
	}
	loss, leastGain := p.logLoss(answers), plan.LeastGain*float64(len(p.Targets[0]))
	// The loss is convex and smooth. An error only says that rounding ended the search, and the best point is returned with it.
	found, _ := optimize.Minimize(optimize.Problem{
		Func: func(x []float64) float64 { return loss(make([]float64, 2), x) },
		Grad: func(gradient, x []float64) { loss(gradient, x) },
	}, []float64{leastGain, 1}, &optimize.Settings{GradientThreshold: 1e-5, MajorIterations: 100}, &optimize.BFGS{})
	if found != nil && found.X[0] > leastGain {
		return Reading{found.X[0], found.X[1]}
	}
	return Reading{leastGain, 1}
}

// logLoss returns a function of a gain and a lean, which also sets its gradient. As in Platt's scaling, each label is taken to be
// wrong once in as many rows as there are, so that rows that are all right do not make the gain infinite. A weak prior holds the
// lean at 1 where the classes are equal and say nothing of it.
func (p Pool) logLoss(answers Answers) func(gradient, x []float64) float64 {
	held, bases, classes := p.Held(), p.bases(), len(p.Targets[0])
	count, logits := float64(len(held)), make([]float64, classes)
	doubt := 1 / (count + 2)
	return func(gradient, x []float64) float64 {
		loss := (x[1] - 1) * (x[1] - 1) / 2
		gradient[0], gradient[1] = 0, x[1]-1
		for i, row := range held {
			own := answers[i*classes:][:classes]
			matrix.CombineTo(logits, [][]float64{own, bases[i]}, x)
			floats.AddConst(-floats.LogSumExp(logits), logits)
			for class, logProbability := range logits {
				target := lists.Either(p.Targets[row][class] > 0, 1-doubt, doubt/float64(classes-1))
				miss := p.Weights[row] * (math.Exp(logProbability) - target)
				loss -= p.Weights[row] * target * logProbability
				gradient[0], gradient[1] = gradient[0]+miss*own[class], gradient[1]+miss*bases[i][class]
			}
		}
		floats.Scale(1/count, gradient)
		return loss / count
	}
}

package stack

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
		Func: func(x []float64) float64 { return loss(x).value },
		Grad: func(gradient, x []float64) { copy(gradient, loss(x).gradient[:]) },
		Hess: func(hessian *mat.SymDense, x []float64) { hessian.CopySym(mat.NewSymDense(2, loss(x).hessian[:])) },
	}, []float64{leastGain, 1}, &optimize.Settings{GradientThreshold: 1e-5, MajorIterations: 100}, &optimize.Newton{})
	if found != nil && found.X[0] > leastGain {
		return Reading{found.X[0], found.X[1]}
	}
	return Reading{leastGain, 1}
}

// An expansion is a function of two numbers at a point, with its derivatives.
type expansion struct {
	point, gradient [2]float64
	value           float64
	hessian         [4]float64
}

// logLoss returns a function of a gain and a lean. As in Platt's scaling, each label is taken to be wrong once in as many rows as
// there are, so that rows that are all right do not make the gain infinite. A weak prior holds the lean at 1 where the classes are
// equal and say nothing of it.
func (p Pool) logLoss(answers Answers) func(x []float64) *expansion {
	held, bases, classes := p.Held(), p.bases(), len(p.Targets[0])
	count, logits := float64(len(held)), make([]float64, classes)
	doubt := 1 / (count + 2)
	var e *expansion
	return func(x []float64) *expansion {
		if e != nil && e.point == [2]float64(x) {
			return e
		}
		e = &expansion{point: [2]float64(x), value: (x[1] - 1) * (x[1] - 1) / 2 / count}
		e.gradient[1], e.hessian[3] = (x[1]-1)/count, 1/count
		for i, row := range held {
			own, base, weight := answers[i*classes:][:classes], bases[i], p.Weights[row]/count
			for class := range logits {
				logits[class] = x[0]*own[class] + x[1]*base[class]
			}
			// These are sums over the classes: by the odds of each, and by its target.
			var total, a, b, aa, ab, bb, wantedA, wantedB float64
			highest := floats.Max(logits)
			for class, logit := range logits {
				odds, u, v := math.Exp(logit-highest), own[class], base[class]
				total, a, b, aa, ab, bb = total+odds, a+odds*u, b+odds*v, aa+odds*u*u, ab+odds*u*v, bb+odds*v*v
				target := lists.Either(p.Targets[row][class] > 0, 1-doubt, doubt/float64(classes-1))
				wantedA, wantedB = wantedA+target*u, wantedB+target*v
			}
			a, b = a/total, b/total
			e.value += weight * (highest + math.Log(total) - x[0]*wantedA - x[1]*wantedB)
			e.gradient[0] += weight * (a - wantedA)
			e.gradient[1] += weight * (b - wantedB)
			e.hessian[0] += weight * (aa/total - a*a)
			e.hessian[1] += weight * (ab/total - a*b)
			e.hessian[3] += weight * (bb/total - b*b)
		}
		return e
	}
}

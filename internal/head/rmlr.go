package head

// Fitting one SPDRMLR.

import (
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/score"
)

// An RMLRPlan is a choice, with the penalty under which its reference is learned, if it is.
type RMLRPlan struct {
	Choice
	ReferenceL2 float64
	// Untuned takes scikit-learn's default penalty in place of L2.
	Untuned bool
}

// features returns the tangent vectors at the plan's reference, and the objective on the way to a learned one.
func (p *Problem) features(env job.Env, plan RMLRPlan) (*features, []float64, error) {
	fixed, err := p.atFixedReference(env, plan.Geometry, p.Disposable && !plan.LearnedReference)
	if err != nil || !plan.LearnedReference {
		return fixed, nil, err
	}
	return fixed.atLearnedReference(env, plan.Geometry, plan.ReferenceL2)
}

// TryRMLR scores the held-out rows at each penalty, which should fall. The plan's own is not used.
func (p *Problem) TryRMLR(env job.Env, plan RMLRPlan, penalties []float64) ([]score.Tally, error) {
	f, _, err := p.features(env, plan)
	if err != nil {
		return nil, err
	}
	return f.try(env, plan.Gamma, penalties)
}

// FitVectors fits a shared head to the first of some vectors, one for each training row, at scikit-learn's default penalty. It returns
// the outputs for the rest, and changes them all.
func (p *Problem) FitVectors(env job.Env, vectors [][]float64) ([][]float64, error) {
	f, err := p.standardised(vectors, device.Array{})
	if err != nil {
		return nil, err
	}
	results, err := f.minimise(env, f.usualPenalty())
	if err != nil {
		return nil, err
	}
	return lists.Map(outputsOf(results[0].Weights, vectors[p.Train.Len():]), f.coding.decode), nil
}

// usualPenalty is C = 1, or a ridge's α = 1, on the features before they were scaled. For two classes scikit-learn has one row of
// weights, the difference of ours, whose square is twice theirs.
func (f *features) usualPenalty() float64 {
	penalty := 1 / (float64(f.Train.Len()) * f.scale * f.scale)
	if !f.Task.Regression && len(f.Task.Outputs) == 2 {
		return 2 * penalty
	}
	return penalty
}

func (f *features) try(env job.Env, gamma float64, penalties []float64) ([]score.Tally, error) {
	if gamma > 0 {
		return f.tryPersonally(env, gamma, penalties)
	}
	results, err := f.minimise(env, penalties...)
	return lists.Map(results, func(r Result) score.Tally { return r.Held }), err
}

// FitRMLR fits the layer. With batches, the problem is a sample that gives the start.
func (p *Problem) FitRMLR(env job.Env, plan RMLRPlan, batches *Batches) (Result, error) {
	defer p.compileAhead(env, plan.Choice)()
	f, learning, err := p.features(env, plan)
	if err != nil {
		return Result{}, err
	}
	if plan.Untuned {
		plan.L2 = f.usualPenalty()
	}
	if plan.Gamma > 0 {
		return f.fitPersonally(env, plan.Choice)
	}
	results, err := f.minimise(env, plan.L2)
	if err != nil {
		return Result{}, err
	}
	r := results[0]
	switch {
	case batches != nil:
		if r, err = f.refine(env, plan.Choice, r.Weights, *batches); err != nil {
			return r, err
		}
	case plan.LearnedReference && plan.L2 == plan.ReferenceL2: // the last fit starts over, and only its end continues the curve
		r.Curve = append(learning, r.Curve[len(r.Curve)-1])
	}
	r.Head = f.head(plan.Choice, r.Weights)
	if batches != nil {
		r.Stiffness = Stiffness(plan.L2, batches.Rows.Len(), 0)
	}
	return r, nil
}

// head takes the shared weights on the standardised features, and changes them.
func (f *features) head(c Choice, standardised arrays) Head {
	classLogits := f.classLogits(standardised[WeightsPath])
	h := Head{Architecture: c.Architecture, Weights: f.layer(standardised), Blocks: f.Blocks}
	h.Stiffness = Stiffness(c.L2, f.Train.Len(), c.Gamma)
	if classLogits.Data != nil {
		h.Weights[classLogitsPath] = classLogits
	}
	return h
}

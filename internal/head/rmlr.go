package head

// Fitting one SPDRMLR.

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/score"
)

// An RMLRPlan is a choice, with the penalty under which its reference is learned, if it is.
type RMLRPlan struct {
	Choice
	ReferenceL2 float64
}

// features returns the tangent vectors at the plan's reference, and the objective on the way to a learned one.
func (p *Problem) features(env job.Env, plan RMLRPlan) (*features, []float64, error) {
	fixed, err := p.atFixedReference(env, plan.Geometry)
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
	results, err := f.minimise(env, penalties...)
	return lists.Map(results, func(r Result) score.Tally { return r.Held }), err
}

// FitRMLR fits the layer. With batches, the problem is a sample that gives the start.
func (p *Problem) FitRMLR(env job.Env, plan RMLRPlan, batches *Batches) (Result, error) {
	f, learning, err := p.features(env, plan)
	if err != nil {
		return Result{}, err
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
	r.Head = Head{Architecture: plan.Architecture, Weights: f.layer(r.Weights)}
	return r, nil
}

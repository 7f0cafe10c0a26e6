// Package train fits models with GoMLX's trainer, searches for the best one, and scores them fairly.
//
// Fit and CrossValidate take a set that is in memory or on disk, stop soon after their context ends, and give
// one result for one seed. docs/training.md explains each step.
package train

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Summary tells how a model was trained. The model's file keeps it, as its Spec's Training.
type Summary struct {
	// Winner is the candidate that was fitted. If it is recentred, Plain serves groups with no stored mean.
	// Their held-out scores are optimistic, since they were chosen for them; CrossValidate gives fair ones.
	Winner     Candidate   `json:"winner"`
	Plain      Candidate   `json:"plain"`
	Candidates []Candidate `json:"candidates"` // empty if nothing was held out

	Matrices    int    `json:"matrices"`
	ClassWeight string `json:"class_weight"`
	Seed        uint64 `json:"seed"`
	Converged   bool   `json:"converged"`
	// Curve is the objective at each step or epoch, and HeldOutCurve a network's log-loss or 1 − R².
	Curve        []float64 `json:"curve,omitempty"`
	HeldOutCurve []float64 `json:"held_out_curve,omitempty"`
	Warnings     []string  `json:"warnings"`
}

// Fit trains a model on a labelled set. Close the model when done.
func Fit(ctx context.Context, be compute.Backend, set *dataset.Set, options Options) (_ *models.Model, _ *Summary, err error) {
	defer guard.Catch(&err)
	e, err := newEngine(be, options)
	if err != nil {
		return nil, nil, err
	}
	defer e.close()
	x, conditioning, err := e.admit(ctx, set)
	if err != nil {
		return nil, nil, err
	}
	if e.searches() {
		e.warn(x.tinyClasses(defaultFolds)...)
	}
	return e.fit(ctx, x, conditioning)
}

// Advice is what Fit, with no options, would say about a set's labels.
func Advice(set *dataset.Set) []string {
	if err := set.CheckLabelled(); err != nil {
		return []string{"it would stop: " + err.Error()}
	}
	x, warnings, err := newExamples(set, Options{})
	if err != nil {
		return []string{"it would stop: " + err.Error()}
	}
	return append(warnings, x.tinyClasses(defaultFolds)...)
}

// A fitting is the making of one model.
type fitting struct {
	*engine
	all          examples // perhaps on disk
	conditioning models.Conditioning
	families     []Candidate
	summary      Summary
}

func (e *engine) fit(ctx context.Context, x examples, conditioning models.Conditioning) (*models.Model, *Summary, error) {
	families, err := e.candidates(len(conditioning.Kept), min(x.Len(), e.capacity))
	if err != nil {
		return nil, nil, err
	}
	recentre, err := e.triesRecentring(x)
	if err != nil {
		return nil, nil, err
	}
	f := &fitting{engine: e, all: x, conditioning: conditioning, families: families}
	f.summary = Summary{Candidates: []Candidate{}, Matrices: x.Len(), ClassWeight: "none", Seed: e.Seed, Converged: true}
	if x.balanced {
		f.summary.ClassWeight = "balanced"
	}
	part, err := f.partInMemory()
	if err != nil {
		return nil, nil, err
	}
	if e.Model == models.RMLR && e.searches() {
		if recentre, err = f.choose(ctx, part, recentre); err != nil {
			return nil, nil, err
		}
	}
	v, err := e.newView(ctx, part, conditioning, lists.Range(0, part.Len()), nil)
	if err != nil {
		return nil, nil, err
	}
	m, err := f.fitModel(ctx, v, recentre)
	if err != nil {
		return nil, nil, err
	}
	return m, &f.summary, nil
}

// partInMemory is all the examples, or a sample where they exceed memory.
func (f *fitting) partInMemory() (examples, error) {
	if !f.exceedsMemory(f.all) {
		return f.all, nil
	}
	if f.Model == models.MDM {
		f.warn(fmt.Sprintf("a fit on all the matrices would exceed --max-memory, so each mean is that of a sample, of %d in all", f.capacity))
	} else {
		f.warn(fmt.Sprintf("a fit on all the matrices would exceed --max-memory, so a sample of %d gives the start, and training goes on in mini-batches", f.capacity))
	}
	return f.all.subset(sample(f.all.Len(), f.capacity, f.Seed)).loaded()
}

// choose searches, and says whether a recentred classifier is still wanted.
func (f *fitting) choose(ctx context.Context, x examples, recentre bool) (bool, error) {
	candidates, err := f.search(ctx, x, f.families, recentre)
	f.summary.Candidates = append(f.summary.Candidates, candidates...)
	if recentre && f.Recenter == "auto" {
		recentre = candidates != nil && best(candidates, true).beats(*best(candidates, false))
	}
	return recentre, err
}

func (f *fitting) fitModel(ctx context.Context, v *view, recentre bool) (_ *models.Model, err error) {
	spec := models.Spec{Conditioning: f.conditioning, Estimator: v.Estimator, DType: strings.ToLower(f.DType.String())}
	if spec.Classes, spec.NumericLabels = v.outputs, v.NumericLabels; f.Task == regress {
		spec.Classes, spec.NumericLabels, spec.Targets = nil, false, v.outputs
	}
	var fitted device.Fitted
	if fitted.Plain, err = f.fitClassifier(ctx, v, false); err != nil {
		return nil, err
	}
	f.summary.Plain, spec.Plain = f.summary.Winner, f.summary.Winner.Architecture
	if v.mean == nil { // only calibration needs it, for which a sample does
		const enough = 2000
		if v.mean, err = f.average(ctx, lists.Pick(v.matrices, sample(v.Len(), enough, 0)), false); err != nil {
			return nil, err
		}
	}
	fitted.Mean = device.Of(v.mean, v.n, v.n)
	if recentre {
		if v, spec.Groups, fitted.GroupMeans, err = f.recentred(ctx, v); err != nil {
			return nil, err
		}
		if fitted.Recentred, err = f.fitClassifier(ctx, v, true); err != nil {
			return nil, err
		}
		spec.Recentred, spec.RecenterBy = &f.summary.Winner.Architecture, v.SessionsKey
	}
	if !f.summary.Converged {
		f.warn("training stopped before it converged; a larger --l2 helps, or for a network more --epochs")
	}
	f.summary.Warnings = append([]string{}, f.warnings...)
	if spec.Training, err = json.Marshal(f.summary); err != nil {
		return nil, err
	}
	return models.Assemble(f.target.Backend, spec, fitted)
}

// fitClassifier fits the best plain or recentred candidate, and makes it the summary's winner.
func (f *fitting) fitClassifier(ctx context.Context, v *view, recentred bool) (_ arrays, err error) {
	unscored := slices.Clone(f.families)
	for i := range unscored {
		unscored[i].Recentred = recentred
	}
	winner := func() Candidate { return *cmp.Or(best(f.summary.Candidates, recentred), &unscored[0]) }
	var result fit
	switch {
	case f.isNetwork():
		var s split
		if s, err = f.newSplit(ctx, f.all, f.conditioning, recentred); err == nil {
			result, err = f.fitNetworks(ctx, s, unscored)
			f.summary.Candidates = append(f.summary.Candidates, unscored...)
		}
	case f.Model == models.MDM:
		result, err = f.fitMDM(ctx, v)
	case f.inBatches(f.all):
		batches := diskSource(f.all, f.conditioning, v.coding, lists.Range(0, f.all.Len()))
		batches.classWeights = f.all.coding().classWeights // a sample may miss a rare class
		result, err = f.fitRMLR(ctx, v, winner(), &batches)
	default:
		advance := f.stage("fitting "+winner().String(), 1)
		result, err = f.fitRMLR(ctx, v, winner(), nil)
		advance()
	}
	s := &f.summary
	s.Winner, s.Curve, s.HeldOutCurve, s.Converged = winner(), result.curve, result.heldCurve, s.Converged && result.converged
	return result.weights, err
}

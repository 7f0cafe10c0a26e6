package train

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/outlier"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Summary tells how a model was trained. The model's file keeps it, as its Spec's Training.
type Summary struct {
	// Winner is the candidate that was fitted. If it is recentred, Plain serves groups with no stored mean.
	// Their held-out scores are optimistic, since they were chosen for them; CrossValidate gives fair ones.
	Winner     Candidate   `json:"winner"`
	Plain      Candidate   `json:"plain"`
	Candidates []Candidate `json:"candidates"` // empty if nothing was held out
	// Fitted has every classifier of the model, from the Winner to Plain. A row takes the first that serves it.
	Fitted []Candidate `json:"fitted,omitempty"`
	// Embeddings has each one that was tried, at its best penalty.
	Embeddings []Candidate `json:"embeddings,omitempty"`
	// WithinGroups are the personal candidates and their shared rivals, scored on later or earlier rows of groups that they know.
	// The personal ones are among the Candidates too, if one of them won.
	WithinGroups []Candidate `json:"within_groups,omitempty"`

	// Bands are those that the Winner's embedding found, in cycles to a sample.
	Bands [][2]float64 `json:"found_bands,omitempty"`

	// Shrinkage is the conditioning's.
	Shrinkage   float64 `json:"shrinkage,omitempty"`
	Matrices    int     `json:"matrices"`
	ClassWeight string  `json:"class_weight"`
	Seed        uint64  `json:"seed"`
	Converged   bool    `json:"converged"`
	// Curve is the objective at each step or epoch, and HeldOutCurve a network's log-loss or 1 − R².
	Curve        []float64 `json:"curve,omitempty"`
	HeldOutCurve []float64 `json:"held_out_curve,omitempty"`
	Warnings     []string  `json:"warnings"`
}

// assemble makes a model of the finals, which are in the order that rows try them, and sums up its training.
func assemble(env job.Env, rows training, s search, finals []final, o Options) (*models.Model, *Summary, error) {
	winner, plain := finals[0], finals[len(finals)-1]
	summary := &Summary{
		Winner: winner.Candidate, Plain: plain.Candidate, Curve: winner.curve, HeldOutCurve: winner.heldCurve,
		Candidates: append([]Candidate{}, lists.Keep(s.shared, Candidate.isScored)...),
		Fitted:     lists.Map(finals, func(f final) Candidate { return f.Candidate }), Embeddings: s.embeddings, WithinGroups: s.withinGroups,
		Matrices: rows.admitted, ClassWeight: "none", Seed: o.Seed, Converged: true,
	}
	for _, f := range slices.Backward(finals) {
		summary.Candidates = append(summary.Candidates, f.rivals...)
		summary.Converged = summary.Converged && f.converged
	}
	if winner.Personal {
		summary.Candidates = append(summary.Candidates, lists.Keep(s.withinGroups, func(c Candidate) bool { return c.Personal })...)
	}
	conditioner, _ := stage.Find[*stage.Conditioner](plain.pipeline.Stages)
	summary.Shrinkage = conditioner.Shrinkage
	if found, _ := stage.Find[*stage.Bands](winner.pipeline.Stages); found != nil {
		summary.Bands = lists.Map(found.Bands, func(band signal.Band) [2]float64 { return band })
	}
	if rows.balanced {
		summary.ClassWeight = balanced
	}
	if !summary.Converged {
		env.Warnf("training stopped before it converged; a larger %s helps, or for a network more %s", option.L2, option.Epochs)
	}
	summary.Warnings = env.Warnings()

	spec, err := specOf(rows, summary, o)
	if err != nil {
		return nil, nil, err
	}
	pipelines := pipeline.Fitted(lists.Map(finals, func(f final) pipeline.Pipeline { return f.pipeline }))
	watch, err := watchOf(env, rows, plain.pipeline.Stages, o)
	if err != nil {
		return nil, nil, err
	}
	m, err := models.Assemble(env.Backend, spec, device.Fitted{Pipelines: pipelines, Watch: watch})
	if err != nil {
		return nil, nil, err
	}
	return m, summary, nil
}

// watchOf learns what is usual from a sample of the conditioned covariances.
func watchOf(env job.Env, rows training, plain stage.List, o Options) (*outlier.Watch, error) {
	if !o.watches {
		return nil, nil
	}
	size := outlier.SampleSize(rows.channels, len(lists.Distinct(rows.all.Groups)))
	sample, err := rows.all.Subset(lists.Sample(rows.all.Len(), size, 0)).Load()
	if err != nil {
		return nil, err
	}
	conditioner, _ := stage.Find[*stage.Conditioner](plain)
	if sample, err = conditioner.Transform(env, sample, nil); err != nil {
		return nil, err
	}
	if o.Recenter == off && o.Personal == off {
		sample.Groups = nil
	}
	return outlier.Fit(env, sample.Matrices, sample.Groups)
}

// specOf has what the pipelines do not say themselves.
func specOf(rows training, summary *Summary, o Options) (spec models.Spec, err error) {
	spec.DType = strings.ToLower(o.DType.String())
	if rows.task.Regression {
		spec.Targets = rows.task.Outputs
	} else {
		spec.Classes, spec.NumericLabels, spec.ClassCounts = rows.task.Outputs, rows.NumericLabels, rows.task.Counts(rows.all)
		spec.Balanced = rows.balanced || o.Model == models.MDM
	}
	if slices.ContainsFunc(summary.Fitted, func(c Candidate) bool { return c.Recentred || c.Personal }) {
		spec.GroupBy, spec.RecenterBy = rows.GroupsKey, rows.SessionsKey
		spec.Checksums = rows.checksums()
	}
	spec.Training, err = json.Marshal(summary)
	return spec, err
}

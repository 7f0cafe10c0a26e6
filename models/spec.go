package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// Conditioning is what is done to every matrix before the first layer, as fitted to the training set:
// keep some channels, scale each to unit mean power, and shrink toward the identity if any matrix was singular.
type Conditioning struct {
	Size     int      `json:"size"`               // of the input
	Channels []string `json:"channels,omitempty"` // of the input
	Kept     []int    `json:"kept"`
	// Scale has a factor for each kept channel: entry (i, j) is multiplied by Scale[i]·Scale[j].
	Scale []float64 `json:"scale"`
	// Shrinkage is ρ in (1 − ρ) X + ρ tr(X)/n I.
	Shrinkage float64 `json:"shrinkage"`
	// Rank is the lowest in the training set, and Power the least, median and greatest tr(X)/n after scaling.
	// Prediction warns of data that departs from them.
	Rank  int        `json:"rank"`
	Power [3]float64 `json:"power"`
}

// Apply returns the conditioned form of a Size×Size matrix, both by rows.
func (c Conditioning) Apply(matrix []float64) []float64 { return stage.Conditioning(c).Apply(matrix) }

// A Spec is everything about a model but its arrays.
type Spec struct {
	// Plain serves all data but that of the Groups, when there is a Recentred classifier for those.
	Plain     Architecture  `json:"plain"`
	Recentred *Architecture `json:"recentred,omitempty"`
	// Groups have their mean stored. They are named "group/session" when RecenterBy is the sessions' key or column.
	Groups     []string `json:"groups,omitempty"`
	GroupBy    string   `json:"group_by,omitempty"` // the groups' key or column in training
	RecenterBy string   `json:"recenter_by,omitempty"`
	// Checksums tell the recordings of each group that is only a file from other recordings of that name.
	Checksums map[string][]string `json:"checksums,omitempty"`
	// People are the groups that have a head of their own.
	People []string `json:"people,omitempty"`
	// Embedding is the kind of matrix that a trial becomes, or "joined" for several kinds. Only a "plain" model takes matrices.
	Embedding string `json:"embedding"`

	// A classifier has Classes, and a regressor Targets.
	Classes       []string `json:"classes,omitempty"`
	NumericLabels bool     `json:"numeric_labels,omitempty"`
	Targets       []string `json:"targets,omitempty"`
	// ClassCounts are those of the training set, if they are known. The probabilities assume those shares,
	// or equal ones if the model is Balanced.
	ClassCounts []int `json:"class_counts,omitempty"`
	Balanced    bool  `json:"balanced,omitempty"`
	// ClassTotals has the sum of each class's weights, if the rows or the classes had weights. The probabilities then assume these shares.
	ClassTotals []float64 `json:"class_totals,omitempty"`

	// Confounds are the columns whose effect is removed. Every row needs them, among its set's Covariates.
	Confounds []string `json:"confounds,omitempty"`

	// Windowing is how a recording becomes trials. It is nil for a model that was trained with no rate.
	Windowing *dataset.Windowing `json:"windowing,omitempty"`

	Estimator    dataset.Estimator `json:"estimator,omitempty"` // for trials
	Conditioning Conditioning      `json:"conditioning"`
	DType        string            `json:"dtype"` // "float32" or "float64"
	// Training is package train's summary. Prediction does not read it.
	Training json.RawMessage `json:"training,omitempty"`
}

// Outputs names the classes or the targets.
func (s Spec) Outputs() []string { return slices.Concat(s.Classes, s.Targets) }

// known lists the groups that have a mean or a head.
func (s Spec) known() []string { return lists.Distinct(slices.Concat(s.Groups, s.People)) }

// describing fills in what the pipelines say, and checks that all fits together. The result shares nothing with the spec.
func (s Spec) describing(fitted pipeline.Fitted) (Spec, error) {
	if (len(s.Classes) == 0) == (len(s.Targets) == 0) || s.ClassCounts != nil && len(s.ClassCounts) != len(s.Classes) ||
		s.ClassTotals != nil && len(s.ClassTotals) != len(s.Classes) {
		return s, errors.New("a model has either classes or targets")
	}
	if len(fitted) == 0 {
		return s, errors.New("a model needs a pipeline")
	}
	s.Classes, s.Targets, s.ClassCounts = slices.Clone(s.Classes), slices.Clone(s.Targets), slices.Clone(s.ClassCounts)
	s.Training, s.ClassTotals = slices.Clone(s.Training), slices.Clone(s.ClassTotals)

	plain := fitted[len(fitted)-1]
	covariance, _ := stage.Find[*stage.Covariance](plain.Stages)
	_, conditioner := plain.Stages.Conditioner()
	if covariance == nil || conditioner == nil {
		return s, errors.New("a model's last pipeline must take covariances and condition them")
	}
	s.Plain, s.Estimator, s.Conditioning = *architectureOf(plain.Head), covariance.Estimator, Conditioning(conditioner.Conditioning)
	s.Recentred, s.Groups, s.People, s.Embedding, s.Windowing = nil, nil, nil, fitted.Embedding(), nil
	if filters, _ := stage.Find[*stage.Filters](plain.Stages); filters != nil {
		s.Windowing = &filters.Windowing
	}
	s.Confounds = fitted.Confounds().Names()
	for _, p := range fitted {
		if _, err := p.Size(s.Conditioning.Size, len(s.Outputs())); err != nil {
			return s, err
		}
		if _, own := p.Stages.Conditioner(); own == nil || (pipeline.Fitted{p}.Length() == nil) != (fitted.Length() == nil) {
			return s, errors.New("a model's pipelines must take the same rows, and condition them")
		}
		s.People = lists.Distinct(append(s.People, p.Head.People...))
		if recentrer, at := stage.Find[stage.Recentrer](p.Stages); at >= 0 {
			s.Groups = lists.Distinct(append(s.Groups, recentrer.Known()...))
			if s.Recentred == nil && !recentrer.HasCentre() { // or else it only leads to the plain classifier
				s.Recentred = architectureOf(p.Head)
			}
		}
	}
	return s, nil
}

// Step is how often a stream answers samples, in seconds: as often as is asked, or else as the model was trained. It is 0 for never.
func (s Spec) Step(every float64) float64 {
	if s.Windowing == nil {
		return every
	}
	return cmp.Or(every, s.Windowing.Every)
}

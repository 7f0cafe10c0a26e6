package models

import (
	"encoding/json"

	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// decodeFormat1 makes pipelines of a file that has the whole Spec, and the arrays plain/…, recentred/…, mean and group_means.
func decodeFormat1(text []byte, all arrays) (spec Spec, fitted pipeline.Fitted, err error) {
	var summary struct {
		Training struct {
			ClassWeight string `json:"class_weight"`
			Matrices    int    `json:"matrices"`
			Winner      struct {
				L2 float64 `json:"l2"`
			} `json:"winner"`
		} `json:"training"`
	}
	if err := json.Unmarshal(text, &spec); err != nil {
		return spec, nil, err
	}
	_ = json.Unmarshal(text, &summary) // prediction never needed it to be readable
	spec.Balanced = summary.Training.ClassWeight == "balanced" || spec.Plain.Kind == MDM

	covariance := &stage.Covariance{Estimator: spec.Estimator}
	conditioner := &stage.Conditioner{Conditioning: spec.Conditioning}
	units := &stage.Units{Power: spec.Conditioning.Power}
	plain := pipeline.Pipeline{
		Stages: stage.List{covariance, conditioner, units},
		Head:   head.Head{Architecture: spec.Plain, Weights: pipeline.Under("plain", all)},
		Mean:   all["mean"],
	}
	plain.Head.CalibrationPenalty = head.CalibrationPenalty(summary.Training.Winner.L2, summary.Training.Matrices, 0)
	if len(spec.Groups) == 0 {
		return spec, pipeline.Fitted{plain}, nil
	}
	recentring := &stage.Recentring{GroupIndex: stage.GroupIndex{Groups: spec.Groups}, Units: *units, Means: all["group_means"]}
	known := pipeline.Pipeline{Stages: stage.List{covariance, conditioner, recentring}, Head: plain.Head}
	if spec.Recentred == nil {
		recentring.Centre = plain.Mean
	} else {
		known.Head.Architecture, known.Head.Weights = *spec.Recentred, pipeline.Under("recentred", all)
	}
	return spec, pipeline.Fitted{known, plain}, nil
}

package stage

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
)

// A Standardiser is a Conditioner that hands on the trials too, with the same channels kept and scaled, for an Embedder.
// It checks their units, which an embedding may hide.
type Standardiser struct{ Conditioner }

func init() { register(func() Stage { return &Standardiser{} }) }

// Standardising turns the fitter of a Conditioner into that of a Standardiser.
func Standardising(fitConditioning Fitter) Fitter {
	return func(env job.Env, training *dataset.Set) (Stage, error) {
		conditioner, err := fitConditioning(env, training)
		if err != nil {
			return nil, err
		}
		return &Standardiser{*conditioner.(*Conditioner)}, nil
	}
}

// Name implements Stage.
func (*Standardiser) Name() string { return "standardising" }

// Transform implements Stage.
func (s *Standardiser) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	c, err := s.alignedTo(rows)
	if err != nil {
		return nil, err
	}
	standardised, err := List{&s.Conditioner, &Units{c.Power}}.Transform(env, rows, found)
	if err != nil {
		return nil, err
	}
	standardised.Trials = make([][][]float64, rows.Len())
	return standardised, eachRow(env, rows, func(row int) error {
		for i, channel := range c.Kept {
			samples := rows.Trials[row][channel]
			standardised.Trials[row] = append(standardised.Trials[row], floats.ScaleTo(make([]float64, len(samples)), c.Scale[i], samples))
		}
		return nil
	})
}

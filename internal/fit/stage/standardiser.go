package stage

import (
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// A Standardiser is a Conditioner that hands on the trials too, with the same channels kept and scaled, for Members or a TSMNet.
// It checks their units, which those may hide.
type Standardiser struct{ Conditioner }

func init() { register(func() Stage { return &Standardiser{} }) }

// Name implements Stage.
func (*Standardiser) Name() string { return "standardising" }

// Transform implements Stage.
func (s *Standardiser) Transform(env device.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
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
		trial := rows.Trials[row]
		standardised.Trials[row] = c.scale(linalg.Zeros[float64](len(c.Kept), len(trial[0])), trial).AllRows()
		return nil
	})
}

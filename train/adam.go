package train

import (
	"context"
	"errors"

	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

const adamScope = "/" + optimizer.AdamDefaultScope

// adamStepper returns the stepper kept under a key, locked, with the given weights and no memory of earlier fits.
func (e *engine) adamStepper(loss objective, start arrays, key ...any) (*stepper, error) {
	s := shared(e, func() *stepper { return newStepper(e.target, loss, optimizer.Adam().Done()) }, key...)
	s.Lock()
	return s, errors.Join(s.write(modelScope, start), s.forget(adamScope))
}

var errDiverged = errors.New("training stopped at a loss that was not finite, and kept the last good weights")

// adamStep takes one step at a learning rate, and returns the loss and the weights that had it.
// A loss that is not finite is errDiverged.
func (s *stepper) adamStep(ctx context.Context, rate, l2 float64) (loss float64, weights arrays, err error) {
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	if weights, err = s.read(modelScope); err != nil {
		return 0, nil, err
	}
	if err := s.write("/"+optimizer.Scope, arrays{"/" + optimizer.ParamLearningRate: device.Of([]float64{rate})}); err != nil {
		return 0, nil, err
	}
	if loss, err = s.step(l2); err == nil && !ops.Finite(loss) {
		err = errDiverged
	}
	return loss, weights, err
}

// survive turns errDiverged into a warning, if there are good weights to keep.
func (e *engine) survive(err error, good arrays) error {
	switch {
	case !errors.Is(err, errDiverged):
		return err
	case good == nil:
		return errNotFinite
	}
	e.warn(err.Error())
	return nil
}

// evenly rounds a number of rows up, so that every device gets as many.
func (e *engine) evenly(rows int) int { return (rows + e.Devices - 1) / e.Devices * e.Devices }

package head

import (
	"errors"

	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
)

const adamScope = "/" + optimizer.AdamDefaultScope

// withAdam lends use the stepper that is kept under a key, with the given weights and no memory of earlier fits.
func withAdam(env device.Env, loss objective, start arrays, key []any, use func(*stepper) error) error {
	s, giveBack := borrowStepper(env.Target, loss, optimizer.Adam().Done(), key...)
	defer giveBack()
	if err := errors.Join(s.write(modelScope, start), s.forget(adamScope)); err != nil {
		return err
	}
	return use(s)
}

var errDiverged = errors.New("training stopped at a loss that was not finite, and kept the last good weights")

// adamStep takes one step at a learning rate, and returns the loss and the weights that had it.
// A loss that is not finite is errDiverged.
func (s *stepper) adamStep(env device.Env, rate, l2 float64) (loss float64, weights arrays, err error) {
	if err := env.Err(); err != nil {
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
func survive(env device.Env, err error, good arrays) error {
	switch {
	case !errors.Is(err, errDiverged):
		return err
	case good == nil:
		return errNotFinite
	}
	env.Warn(err.Error())
	return nil
}

// evenly rounds a number of rows up, so that every device gets as many.
func evenly(env device.Env, rows int) int {
	return (rows + env.Devices - 1) / env.Devices * env.Devices
}

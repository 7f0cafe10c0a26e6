package train

import (
	"context"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// fitMDM finds the Fréchet mean of each class. One that the view lacks gets a mean that nothing is near.
func (e *engine) fitMDM(ctx context.Context, v *view) (fit, error) {
	const farAway = 30
	logMeans := device.Stack(nil, len(v.outputs), v.n)
	for i := range logMeans.Data {
		logMeans.Data[i] *= farAway
	}
	for _, rows := range partition(v.class) {
		mean, err := e.average(ctx, lists.Pick(v.matrices, rows), true)
		if err != nil {
			return fit{}, err
		}
		logMean, err := e.logarithm(device.Of(mean, v.n, v.n))
		if err != nil {
			return fit{}, err
		}
		copy(logMeans.Row(v.class[rows[0]]), logMean.Data)
	}
	return fit{weights: arrays{referencePath: logMeans}, converged: true}, nil
}

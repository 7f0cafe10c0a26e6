package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// wholeSet names the one group of data that has none.
const wholeSet = "training"

func (x examples) recordings() []string {
	if names := x.Recordings(); names != nil {
		return names
	}
	return slices.Repeat([]string{wholeSet}, x.Len())
}

// triesRecentring says whether a recentred classifier is to be fitted, or with auto, searched for.
func (e *engine) triesRecentring(x examples) (bool, error) {
	names := x.recordings()
	recordings := partition(names)
	pure := slices.IndexFunc(recordings, x.alike)
	switch {
	case e.Recenter == "off":
		return false, nil
	case e.Recenter == "auto":
		return e.searches() && e.Model == models.RMLR && !e.inBatches(x) && len(recordings) > 1 && pure < 0, nil
	case pure >= 0:
		return false, fmt.Errorf("%s: the group %q has only one label, which recentring would erase; leave out --recenter on and --calibration, or give --recenter-by",
			x.Name(), names[recordings[pure][0]])
	case e.exceedsMemory(x) || e.Model == models.RMLR && e.inBatches(x):
		return false, errors.New("recentring needs the matrices in memory; raise --max-memory and leave out --batch-size and --epochs, or give --recenter off")
	}
	if x.Recordings() == nil {
		e.warn(fmt.Sprintf("the data has no groups, so it is recentred as one, named %q", wholeSet))
	}
	return true, nil
}

// recentred whitens each recording by its Fréchet mean: that of its fitted rows, if it has any.
// It also returns the recordings' names and means.
func (e *engine) recentred(ctx context.Context, v *view) (_ *view, names []string, means [][]float64, err error) {
	whitened, all := *v, v.recordings()
	whitened.matrices, whitened.mean = make([][]float64, len(v.matrices)), device.Identity(v.n).Data
	for _, rows := range partition(all) {
		averaged := rows
		if fitted, _ := slices.BinarySearch(rows, v.fitted); fitted > 0 {
			averaged = rows[:fitted]
		}
		mean, err := e.average(ctx, lists.Pick(v.matrices, averaged), v.final)
		if err != nil {
			return nil, nil, nil, err
		}
		matrices, err := e.whitened(ctx, lists.Pick(v.matrices, rows), device.Of(mean, v.n, v.n))
		if err != nil {
			return nil, nil, nil, err
		}
		for i, row := range rows {
			whitened.matrices[row] = matrices[i]
		}
		names, means = append(names, all[rows[0]]), append(means, mean)
	}
	return &whitened, names, means, nil
}

package outlier

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/person"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

const threshold = 3.5

// mixed draws covariances of four channels that share their sources, with each channel at a gain.
func mixed(seed uint64, count int, gains ...float64) []Row {
	set := testkit.Mixed(testkit.Seed(seed).Gaussian(count, 4, 200), testkit.Seed(9).NearIdentity(4, 0.5))
	return rowsOf(testkit.Mixed(set, testkit.Diagonal(gains...)))
}

func rowsOf(set *dataset.Set) []Row {
	return lists.Map(set.Matrices, func(x []float64) Row { return Row{Matrix: x} })
}

func fit(t *testing.T, rows []Row, groups []string) *Detector {
	w, err := Fit(device.Env{Context: t.Context(), Target: device.Target{Backend: testkit.Backend(t), Devices: 1}}, rows, groups)
	require.NoError(t, err)
	return w
}

func shareRejected(w *Detector, group string, rows []Row) float64 {
	gauge := w.Scorer(person.ID{Group: group})
	return float64(lists.Count(rows, func(r Row) bool { return gauge.Deviations(w.Features(r)) > threshold })) / float64(len(rows))
}

func TestUsualRowsPassAndABadChannelOrUnitDoesNot(t *testing.T) {
	w := fit(t, mixed(1, 200, 1, 1, 1, 1), nil)
	assert.Less(t, shareRejected(w, "", mixed(2, 500, 1, 1, 1, 1)), 0.02)
	for name, gains := range map[string][]float64{"loud": {1, 4, 1, 1}, "flat": {1, 1, 0, 1}, "unit": {1e3, 1e3, 1e3, 1e3}} {
		assert.Greater(t, shareRejected(w, "", mixed(3, 50, gains...)), 0.95, name)
	}
}

func TestAGroupIsJudgedByItsOwnCentre(t *testing.T) {
	groups := slices.Concat(slices.Repeat([]string{"a"}, 80), slices.Repeat([]string{"b"}, 80))
	w := fit(t, slices.Concat(mixed(1, 80, 1, 1, 1, 1), mixed(2, 80, 5, 5, 5, 5)), groups)
	assert.Less(t, shareRejected(w, "b", mixed(3, 100, 5, 5, 5, 5)), 0.05)
	assert.Greater(t, shareRejected(w, "a", mixed(3, 100, 5, 5, 5, 5)), 0.95)
	calibrated := w.With("c", mixed(4, 40, 30, 30, 30, 30))
	assert.Less(t, shareRejected(calibrated, "c", mixed(5, 100, 30, 30, 30, 30)), 0.05)
}

func TestOffsetsAreWatchedIfTheRowsHaveThem(t *testing.T) {
	at := func(seed uint64, offset float64) []Row {
		rows := mixed(seed, 100, 1, 1, 1, 1)
		for i, offsets := range testkit.Seed(seed).Normal(1, 100, 4).Rows() {
			offsets[0] += offset
			rows[i].Offsets = offsets
		}
		return rows
	}
	w := fit(t, at(1, 0), nil)
	assert.Less(t, shareRejected(w, "", at(2, 0)), 0.05)
	assert.Greater(t, shareRejected(w, "", at(2, 30)), 0.95)
}

func TestTooFewRowsGiveNoWatch(t *testing.T) {
	assert.Nil(t, fit(t, mixed(1, fewestRows-1, 1, 1, 1, 1), nil))
}

package explain

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func sourcesIn(t *testing.T, set *dataset.Set) []Sources {
	env := device.Env{Context: t.Context(), Target: device.Target{Backend: testkit.Backend(t), DType: dtypes.Float64, Devices: 1}}
	s := plan.Study{Set: set, Task: task.Classifying(task.Sorted(set.Labels))}
	view := View{Study: s, Design: s.Design(), Answered: slices.Repeat([]bool{true}, s.Len()), Shown: lists.Range(0, s.Len())}
	sources, err := view.Sources(env)
	require.NoError(t, err)
	return sources
}

func TestAPatternIsHowThePlantedSourceReachesTheChannels(t *testing.T) {
	mixing := testkit.Seed(1).Normal(1, 6, 6)
	sources := sourcesIn(t, testkit.Mixed(testkit.Seed(2).Gaussian(400, 6, 128), mixing))
	found, planted := sources[1].Strongest, lists.Column(mixing.Rows(), 0)
	assert.Greater(t, math.Abs(floats.Dot(planted, found.Gains))/floats.Norm(planted, 2)/floats.Norm(found.Gains, 2), 0.99)
	assert.InDelta(t, 1, floats.Dot(found.Filter, found.Gains), 1e-9)
	assert.True(t, found.Holds)
	assert.Equal(t, found.Gains, sources[0].Weakest.Gains, "what is strongest in one of two classes is weakest in the other")
}

func TestNoPatternHoldsInNoise(t *testing.T) {
	for seed := range uint64(10) {
		set := testkit.Seed(seed).Gaussian(100, 6, 64)
		set.Labels = lists.Pick(set.Labels, testkit.Seed(seed+100).Perm(set.Len()))
		sources := sourcesIn(t, set)[0]
		assert.False(t, sources.Strongest.Holds || sources.Weakest.Holds, seed)
	}
}

func TestThePlaneHasTheTwoWidestAxes(t *testing.T) {
	rows := testkit.Seed(1).Normal(1, 600, 5).Rows()
	for _, row := range rows {
		floats.Mul(row, []float64{0.1, 4, 0.1, 2, 0.1})
	}
	points, shares := principalPlane(rows)
	assert.InDeltaSlice(t, []float64{0.8, 0.2}, shares[:], 0.04)
	assert.InDelta(t, math.Abs(rows[0][1]), math.Abs(points[0][0]), 0.3)
}

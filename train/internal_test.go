package train

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

func TestFoldsPartitionRowsAndShufflesKeepGroupsWhole(t *testing.T) {
	random := testkit.Seed(1)
	for trial := range 200 {
		count := 4 + random.IntN(60)
		x := examples{Set: &dataset.Set{Index: lists.Range(0, count)}, outputs: []string{"a", "b", "c"}}
		for range count {
			group := random.IntN(7)
			if x.class = append(x.class, group%3); trial%2 == 0 {
				x.Groups = append(x.Groups, strconv.Itoa(group))
			}
		}
		folds := x.folds(2 + random.IntN(5))
		if len(folds) > 0 {
			assert.Equal(t, lists.Range(0, count), slices.Sorted(slices.Values(slices.Concat(folds...))))
		}
		for _, held := range folds {
			for _, group := range lists.Pick(x.Groups, without(count, held)) {
				assert.NotContains(t, lists.Pick(x.Groups, held), group)
			}
		}
		assert.Equal(t, x.labelledByGroup(), x.shuffled(random.Rand).labelledByGroup())
	}
}

func TestScoresOfAKnownTable(t *testing.T) {
	x := examples{Set: &dataset.Set{Index: lists.Range(0, 4)}, outputs: []string{"a", "b"}, class: []int{0, 0, 0, 1}}
	e := newEvaluation(x, [][]float64{{2, 0}, {1, 0}, {0, 2}, {0, 1}})
	assert.InDeltaSlice(t, []float64{0.75, 0.75, 5.0 / 6, 2.0 / 3}, []float64{float64(e.Accuracy), float64(e.Chance), float64(e.BalancedAccuracy), float64(e.AUC)}, 1e-12)
	assert.Equal(t, [][]int{{2, 1}, {0, 1}}, e.Confusion)
	low, high := wilson(1, 20)
	assert.InDeltaSlice(t, []float64{0.839, 1}, []float64{float64(low), float64(high)}, 1e-3)
}

func TestANonFiniteLossKeepsTheLastGoodWeights(t *testing.T) {
	e, err := newEngine(testkit.Backend(t), Options{Epochs: 1, BatchSize: 10})
	require.NoError(t, err)
	defer e.close()
	x, c, err := e.admit(t.Context(), testkit.Seed(1).Gaussian(100, 2, 64))
	require.NoError(t, err)
	v, err := e.newView(t.Context(), x, c, lists.Range(0, 100), nil)
	require.NoError(t, err)

	from, batches := v.source(), 0
	from.read = func(rows []int) ([][]float64, error) {
		if batches++; batches == 4 {
			return slices.Repeat([][]float64{{1, 2, 2, 1}}, len(rows)), nil
		}
		return lists.Pick(v.matrices, rows), nil
	}
	f, err := e.fitRMLR(t.Context(), v, Candidate{Architecture: models.Architecture{Geometry: manifold.NewGeometry(manifold.LEM)}, L2: 1e-3}, &from)
	require.NoError(t, err)
	assert.False(t, f.converged)
	assert.Equal(t, []string{errDiverged.Error()}, e.warnings)
	assert.Less(t, batches, 7)
	assert.False(t, slices.ContainsFunc(f.weights[weightsPath].Data, math.IsNaN))
}

func TestEachDeviceGetsItsShareAlone(t *testing.T) {
	if testkit.Backend(t).NumDevices() < 2 {
		t.Skip("this backend has one device")
	}
	e, err := newEngine(testkit.Backend(t), Options{Devices: 2})
	require.NoError(t, err)
	defer e.close()
	s, err := e.adamStepper(func(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
		assert.Equal(t, []int{3, 1, 1}, data[0].Shape().Dimensions)
		return graph.Mul(scope.VariableWithShape("w", l2.Shape()).NodeValue(l2), device.Total(graph.ReduceAllSum(manifold.Sqrtm(data[0]))))
	}, arrays{"/w": device.Of([]float64{1})}, "test")
	defer s.Unlock()
	require.NoError(t, err)
	require.NoError(t, s.hold(device.Split(device.Of([]float64{1, 4, 9, 16, 25, 36}, 6, 1, 1))))
	loss, err := s.step(0)
	require.NoError(t, err)
	assert.InDelta(t, 21, loss, 1e-12)
}

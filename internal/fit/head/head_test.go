package head

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func envOn(t *testing.T, devices int) device.Env {
	target := device.Target{Backend: testkit.Backend(t), DType: dtypes.Float64, Devices: devices}
	return device.Env{Context: t.Context(), Target: target, Log: &device.Log{}}
}

// refined trains in ten batches, of which the fourth is changed.
func refined(env device.Env, change func(batch *dataset.Set)) (r Result, batches int, err error) {
	rows := testkit.Seed(1).Gaussian(100, 2, 64)
	p := &Problem{Task: task.Classifying([]string{"0", "1"}), Train: testkit.Seed(1).Gaussian(100, 2, 64), Capacity: 100}
	r, err = p.FitRMLR(env, Choice{L2: 1e-3}, &Refinement{Batches: Batches{Rows: rows, Size: 10, Epochs: 1, Prepare: func(batch *dataset.Set) (*dataset.Set, error) {
		if batches++; batches == 4 {
			change(batch)
		}
		return batch, nil
	}}})
	return r, batches, err
}

func TestANonFiniteLossKeepsTheLastGoodWeights(t *testing.T) {
	env := envOn(t, 1)
	r, batches, err := refined(env, func(batch *dataset.Set) { batch.Matrices[0] = []float64{1, 2, math.NaN(), 1} })
	require.NoError(t, err)
	assert.False(t, r.Converged)
	assert.Equal(t, []string{errDiverged.Error()}, env.Warnings())
	assert.Less(t, batches, 7)
	assert.False(t, slices.ContainsFunc(r.Weights[WeightsPath].Data, math.IsNaN))
}

func TestAPanicInAWorkerIsAnError(t *testing.T) {
	env := envOn(t, 1)
	_, _, err := refined(env, func(*dataset.Set) { panic("in the reader") })
	assert.ErrorContains(t, err, "in the reader")
	assert.ErrorContains(t, env.Each(4, 2, func(device.Env, int) error { panic("in a job") }), "in a job")
	assert.ErrorContains(t, env.InChunks(env, 100, 10, func(int, int) error { panic("in a chunk") }), "in a chunk")
	_, _, err = refined(env, func(*dataset.Set) {})
	assert.NoError(t, err, "the trainer was given back")
}

func TestEachDeviceGetsItsShareAlone(t *testing.T) {
	if testkit.Backend(t).NumDevices() < 2 {
		t.Skip("this backend has one device")
	}
	objective := func(scope *model.Scope, data []*graph.Node, l2 *graph.Node) *graph.Node {
		assert.Equal(t, []int{3, 1, 1}, data[0].Shape().Dimensions)
		return graph.Mul(scope.VariableWithShape("w", l2.Shape()).NodeValue(l2), device.Total(graph.ReduceAllSum(manifold.Sqrtm(data[0]))))
	}
	require.NoError(t, withAdam(envOn(t, 2), objective, arrays{"/w": device.Of([]float64{1})}, []any{t.Name()}, func(a *adam) error {
		loss, _, err := a.step(envOn(t, 2), 0.1, 0, device.PaddedTo(6, [][]float64{{1}, {4}, {9}, {16}, {25}, {36}}, 1, 1))
		assert.InDelta(t, 21, loss, 1e-12)
		return err
	}))
}

package solver_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestFilterAndGramAgreeWithTheirSums(t *testing.T) {
	const items, sets, inputs, outputs, taps, length = 4, 2, 3, 7, 5, 37
	x, w := Seed(1).Normal(1, items, inputs, length+taps-1), Seed(2).Normal(1, sets, outputs, inputs, taps)
	y, gram := device.Zeros(items, outputs, length), device.Zeros(items, outputs, outputs)
	for i := range items {
		for at := range y.Row(i) {
			for j := range inputs * taps {
				y.Row(i)[at] += w.Row(i % sets)[at/length*inputs*taps+j] * x.Row(i)[j/taps*(length+taps-1)+at%length+j%taps]
			}
		}
		for at := range gram.Row(i) {
			for t := range length {
				gram.Row(i)[at] += y.Row(i)[at/outputs*length+t] * y.Row(i)[at%outputs*length+t]
			}
		}
	}
	EverySolver(t, func(t *testing.T) {
		for dtype, tolerance := range map[dtypes.DType]float64{dtypes.Float32: 1e-6, dtypes.Float64: 1e-14} {
			got := Run(t, dtype, func(in []*graph.Node) []*graph.Node {
				filtered := solver.Filter(in[0], in[1])
				return []*graph.Node{filtered, solver.Gram(filtered, false)}
			}, x, w)
			Close(t, y.Data, got[0].Data, tolerance)
			Close(t, gram.Data, got[1].Data, tolerance)
		}
		CheckGradients(t, Differentiate(t, dtypes.Float64, func(scope *model.Scope, x *graph.Node) *graph.Node {
			return solver.Gram(solver.Filter(x, scope.VariableWithShape("w", ShapeOf(w)).NodeValue(x)), true)
		}), Arrays{X: x, "/w": w}, gram.Dims...)
	})
}

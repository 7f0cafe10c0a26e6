// Package seam reaches what GoMLX and go-xla do not export: StableHLO's custom call, and a backend's plugin.
// It reads private fields, and its test fails when an upgrade moves them.
package seam

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/go-xla/compute/xla"
	"github.com/gomlx/go-xla/pjrt"
	"github.com/gomlx/go-xla/stablehlo"
	xlashapes "github.com/gomlx/go-xla/types/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

// A Target is a function that XLA knows by name.
type Target struct {
	Name, Config string
	APIVersion   int32
}

// Call adds a custom call to the graph, with every array in row-major order. No gradient passes through it.
func (t Target) Call(results []shapes.Shape, operands ...*graph.Node) []*graph.Node {
	g := operands[0].Graph()
	function := graph.NewFunction(g, fmt.Sprintf("custom_%d", len(g.Nodes())), func(g *graph.Graph) []*graph.Node {
		for i, operand := range operands {
			graph.Parameter(g, fmt.Sprintf("operand%d", i), operand.Shape())
		}
		placeholders := make([]*graph.Node, len(results))
		for i, shape := range results {
			placeholders[i] = graph.Iota(g, shape, 0)
		}
		return placeholders
	})
	t.replaceBody(private[*stablehlo.Function](private[any](function, "backendFunc"), "fn"), results)
	outputs := function.Call(operands...)
	for i, output := range outputs {
		outputs[i] = graph.StopGradient(output)
	}
	return outputs
}

func (t Target) replaceBody(body *stablehlo.Function, results []shapes.Shape) {
	resultShapes := make([]xlashapes.Shape, len(results))
	for i, shape := range results {
		resultShapes[i] = xla.ShapeToXLA(shape)
	}
	rowMajor := func(count int) [][]int { return make([][]int, count) }
	body.Statements, body.Returned = nil, false
	values, err := stablehlo.CustomCallV2(t.Name, t.Config, body.Inputs, rowMajor(len(body.Inputs)), resultShapes, rowMajor(len(results)))
	if err == nil {
		body.Statements[0].Attributes["api_version"] = t.APIVersion
		err = body.Return(values...)
	}
	if err != nil {
		panic(fmt.Errorf("building the custom call %s: %w", t.Name, err))
	}
}

// Plugin returns the platform ("cpu", "cuda", "tpu", …) and the file of an XLA backend's plugin.
// For any other backend it returns the backend's name and no file.
func Plugin(be compute.Backend) (platform, path string) {
	if _, ok := be.(*xla.Backend); !ok {
		return be.Name(), ""
	}
	pluginIsLoaded()
	client := private[*pjrt.Client](be, "client")
	return strings.ToLower(client.Platform()), client.Plugin().Path()
}

// pluginIsLoaded does something only in exit_race.go.
var pluginIsLoaded = func() {}

func private[T any](owner any, name string) T {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	if field.IsValid() {
		if value, ok := reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem().Interface().(T); ok {
			return value
		}
	}
	panic(fmt.Errorf("%T has no field %s of the expected type: this version of GoMLX or go-xla is not supported", owner, name))
}

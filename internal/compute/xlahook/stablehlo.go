package xlahook

// Editing the StableHLO that an XLA backend is building.

import (
	"fmt"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/go-xla/stablehlo"
	xlashapes "github.com/gomlx/go-xla/types/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

func bodyOf(function any) *stablehlo.Function {
	return private[*stablehlo.Function](behind(function), "fn")
}

// A Target is a function that XLA knows by name.
type Target struct {
	Name, Config string
	APIVersion   int32
}

// Call adds a custom call to the graph, with every array in row-major order. No gradient passes through it.
func (t Target) Call(results []shapes.Shape, operands ...*graph.Node) []*graph.Node {
	function := standIn(results, operands)
	t.replace(bodyOf(function))
	return callWithoutGradient(function, operands)
}

func (t Target) replace(body *stablehlo.Function) {
	results := make([]xlashapes.Shape, len(body.Outputs))
	for i, placeholder := range body.Outputs {
		results[i] = placeholder.Shape()
	}
	rowMajor := func(count int) [][]int { return make([][]int, count) }
	body.Statements, body.Returned = nil, false
	values, err := stablehlo.CustomCallV2(t.Name, t.Config, body.Inputs, rowMajor(len(body.Inputs)), results, rowMajor(len(results)))
	if err == nil {
		body.Statements[0].Attributes["api_version"] = t.APIVersion
		err = body.Return(values...)
	}
	if err != nil {
		panic(fmt.Errorf("building the custom call %s: %w", t.Name, err))
	}
}

// highestPrecision is the value of a product's precision_config.
type highestPrecision struct{}

func (highestPrecision) ToStableHLO() string {
	return "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"
}

// Sharpen gives full precision to the product that was built last in a graph on XLA, whatever the backend's own choice.
func Sharpen(g *graph.Graph) {
	statements := bodyOf(currentFunction(g)).Statements
	for i := len(statements) - 1; i >= 0; i-- {
		if attributes := statements[i].Attributes; attributes["dot_dimension_numbers"] != nil {
			attributes["precision_config"] = highestPrecision{}
			delete(attributes, "algorithm")
			return
		}
	}
	panic(unsupported("no product was found in the graph"))
}

// Program returns the StableHLO of a graph on XLA that is being built, as if it ended with those outputs.
// The graph is of no use afterwards.
func Program(outputs ...*graph.Node) ([]byte, error) {
	main := bodyOf(currentFunction(outputs[0].Graph()))
	values := make([]*stablehlo.Value, len(outputs))
	for i, output := range outputs {
		graph.Neg(output) // its statement is now the last, and names the output
		values[i] = main.Statements[len(main.Statements)-1].Inputs[0]
	}
	if err := main.Return(values...); err != nil {
		return nil, err
	}
	return main.Builder.Build()
}

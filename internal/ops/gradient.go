package ops

import . "github.com/gomlx/gomlx/core/graph"

// A Dependence is an input of a custom function, with the map from the output's gradient to that input's.
type Dependence struct {
	Input    *Node
	Gradient func(outputGradient *Node) *Node
}

// WithGradient returns y, with the given gradients in place of whatever computed it.
// A gradient is only built if something trainable lies behind its input.
func WithGradient(y *Node, inputs ...Dependence) *Node {
	// GoMLX's hook has one input. So a hook on the output catches the gradient, and a hook on each input
	// answers with its share. The unused side of a Where links them, and XLA removes it.
	var arriving *Node
	y = StopGradient(y)
	for _, d := range inputs {
		hook := IdentityWithCustomGradient(d.Input, func(_, _ *Node) *Node { return d.Gradient(arriving) })
		y = Where(Const(y.Graph(), true), y, ReduceAllSum(hook))
	}
	return IdentityWithCustomGradient(y, func(_, gradient *Node) *Node {
		arriving = gradient
		return gradient
	})
}

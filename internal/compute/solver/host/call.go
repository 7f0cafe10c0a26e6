package host

import (
	"math"
	"runtime"
	"sync"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

// A routine works on one item of a batch, and may spoil its operands. If it fails, its results become NaN.
type routine func(n int, results, operands [][]float64) (ok bool)

// call adds a routine to the graph. Its operands and results all have the batch first, and n next.
func call(r routine, results []shapes.Shape, operands ...*graph.Node) []*graph.Node {
	batch, n := operands[0].Shape().Dim(0), operands[0].Shape().Dim(1)
	return xlahook.HostFunction(func(results, operands []any) {
		share := func(first, stride int) {
			if _, single := operands[0].([]float32); single {
				runShare[float32](r, n, batch, first, stride, results, operands)
				return
			}
			runShare[float64](r, n, batch, first, stride, results, operands)
		}
		var helpers sync.WaitGroup
		workers := min(batch, runtime.GOMAXPROCS(0))
		for first := 1; first < workers; first++ {
			helpers.Go(func() { share(first, workers) })
		}
		share(0, workers)
		helpers.Wait()
	}).Call(results, operands...)
}

// runShare runs a routine on the items first, first + stride, and so on.
func runShare[Real float32 | float64](r routine, n, batch, first, stride int, results, operands []any) {
	itemOf := func(array any, item int) []Real {
		size := len(array.([]Real)) / batch
		return array.([]Real)[item*size : (item+1)*size]
	}
	roomFor := func(arrays []any) (items [][]float64) {
		for _, array := range arrays {
			items = append(items, make([]float64, len(itemOf(array, 0))))
		}
		return items
	}
	in, out := roomFor(operands), roomFor(results)
	for item := first; item < batch; item += stride {
		for k, operand := range operands {
			convert(in[k], itemOf(operand, item), 1)
		}
		factor := 1.0
		if !r(n, out, in) {
			factor = math.NaN()
		}
		for k, result := range results {
			convert(itemOf(result, item), out[k], factor)
		}
	}
}

func convert[To, From float32 | float64](to []To, from []From, factor From) {
	for i, value := range from {
		to[i] = To(factor * value)
	}
}

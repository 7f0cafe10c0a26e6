package head

import (
	"sync"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// compileAhead starts on the graphs that come after the features: those of the convex fit, and of predicting. In a new process
// compiling takes longer than a study's fit, and one compilation leaves most cores idle. An error comes again when a graph is used.
func (p *Problem) compileAhead(env job.Env, c Choice) (wait func()) {
	var compiling sync.WaitGroup
	if c.Gamma > 0 || p.Blocks > 1 {
		return compiling.Wait
	}
	env.Target = env.Single()
	n, outputs := p.Train.Size, len(p.Task.Outputs)
	compiling.Go(func() {
		width, rows := p.shortWidth(ops.Triangle(n)), env.PartSize(p.Train.Len())
		dims := [][]int{{rows, outputs}, {rows}, {rows, width}}
		program, giveBack := p.convexOn(width, nil).borrow(env, dims, 1)
		defer giveBack()
		_ = program.Compile(append([][]int{{}}, dims...)...)
	})
	compiling.Go(func() {
		program, giveBack := c.predicting(env, n, outputs)
		defer giveBack()
		_ = program.Compile([]int{env.BatchSize(p.Train.Len(), n), n, n})
	})
	return compiling.Wait
}

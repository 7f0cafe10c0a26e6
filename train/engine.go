package train

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// An engine is one call of Fit or CrossValidate: its options, and the compiled graphs that all its fits share.
type engine struct {
	Options
	target    device.Target
	inspector *models.Inspector
	averager  *manifold.Averager
	// capacity is the rows that every fit in memory is padded to, so that all have one shape.
	capacity int

	mutex    sync.Mutex
	compiled map[string]interface{ Close() }
	warnings []string
}

func newEngine(be compute.Backend, options Options) (*engine, error) {
	o, err := options.normalised(be)
	if err == nil {
		_, err = backend.Describe(be, o.DType, 1)
	}
	if err != nil {
		return nil, err
	}
	e := &engine{Options: o, target: device.Target{Backend: be, DType: o.DType, Devices: o.Devices}}
	e.inspector, e.averager = models.NewInspector(be, o.DType, o.Devices), manifold.NewAverager(be, o.DType, o.Devices)
	e.compiled = map[string]interface{ Close() }{"inspector": e.inspector, "averager": e.averager}
	return e, nil
}

func (e *engine) close() {
	for _, compiled := range e.compiled {
		compiled.Close()
	}
}

// shared returns what the engine keeps under a key, and makes it the first time.
func shared[T interface{ Close() }](e *engine, build func() T, key ...any) T {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	name := fmt.Sprintf("%#v", key)
	if e.compiled[name] == nil {
		e.compiled[name] = build()
	}
	return e.compiled[name].(T)
}

// program returns a function of arrays with one output, compiled for the given devices.
func (e *engine) program(target device.Target, f func(in []*graph.Node) *graph.Node, key ...any) *device.Program {
	return shared(e, func() *device.Program {
		return target.Program(func(_ *model.Scope, in []*graph.Node) []*graph.Node { return []*graph.Node{f(in)} })
	}, key...)
}

// compute runs a small function once, on the first device.
func (e *engine) compute(name string, f func(in []*graph.Node) *graph.Node, inputs ...device.Input) (device.Array, error) {
	outputs, err := e.program(e.target.Single(), f, name).Run(nil, inputs...)
	if err != nil {
		return device.Array{}, err
	}
	return outputs[0], nil
}

// warn says each thing once, however many folds meet it.
func (e *engine) warn(warnings ...string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(e.warnings, warning) {
			e.warnings = append(e.warnings, warning)
		}
	}
}

// stage starts a stage of the given length, and returns the function that counts one part as done.
func (e *engine) stage(name string, total int) func() {
	done, report := -1, e.Progress
	advance := func() {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if done++; report != nil {
			report(name, done, total)
		}
	}
	advance()
	return advance
}

// A fit in memory takes about this many times the bytes of its matrices.
const memoryOverhead = 8

// rowsInMemory is how many of a set's matrices a fit may hold.
func (e *engine) rowsInMemory(set *dataset.Set) int {
	return min(set.Len(), max(2, int(e.MaxMemory/memoryOverhead/int64(8*set.Size*set.Size))))
}

// exceedsMemory holds for examples of which a fit can hold only a sample.
func (e *engine) exceedsMemory(x examples) bool { return x.OnDisk() || x.Len() > e.capacity }

// admit checks a set, leaves out its bad matrices if asked to, and loads it if it fits.
func (e *engine) admit(ctx context.Context, set *dataset.Set) (x examples, c models.Conditioning, err error) {
	if err := set.CheckLabelled(); err != nil {
		return x, c, err
	}
	if _, _, err := newExamples(set, e.Options); err != nil { // before the time that the matrices take
		return x, c, err
	}
	if _, err := e.candidates(set.Size, set.Len()); err != nil {
		return x, c, err
	}
	if e.capacity = e.rowsInMemory(set); e.capacity == set.Len() {
		if set, err = set.Load(); err != nil {
			return x, c, err
		}
	}
	inspection, err := e.inspector.Inspect(ctx, set)
	if err == nil && (!e.SkipBad || len(inspection.Faults) == set.Len()) {
		err = inspection.Faults.Refuse()
	}
	if err != nil {
		return x, c, err
	}
	if inspection.Faults != nil {
		set = set.Subset(without(set.Len(), rowsOf(inspection.Faults)))
	}
	x, warnings, err := newExamples(set, e.Options)
	e.warn(slices.Concat(set.Warnings, inspection.Faults.Skipped(), inspection.Remedies, warnings)...)
	return x, inspection.Conditioning, err
}

func rowsOf(faults models.Faults) (rows []int) {
	for _, fault := range faults {
		rows = append(rows, fault.Row)
	}
	return rows
}

// conditioningOf fits the conditioning to part of an admitted set.
func (e *engine) conditioningOf(ctx context.Context, x examples) (models.Conditioning, error) {
	inspection, err := e.inspector.Inspect(ctx, x.Set)
	if err != nil {
		return models.Conditioning{}, err
	}
	return inspection.Conditioning, nil
}

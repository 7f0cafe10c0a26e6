package head

// Training a TSMNet from trials. Once it is trained, all but its last layer become stages.

import (
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/networks"
)

// tsmNetRate is lower than the other networks', as it also moves the filters.
const tsmNetRate = 5e-3

// TSMNetFilters counts the spatial filters, whose covariance the BiMap takes.
var TSMNetFilters = networks.NewTSMNet(1).SpatialFilters

// TSMNetSize is what the BiMap usually maps to. That is well within what the filters and the samples span, so no matrix is singular.
func TSMNetSize(channels, samples int) int {
	n := networks.NewTSMNet(1)
	return max(1, min(n.Size, n.TemporalFilters*channels/2, samples/2))
}

// Domains say which batch norm each row has.
type Domains struct {
	Names []string
	Of    func(rows *dataset.Set) []string
}

// Filters are a trained TSMNet, up to its batch norm.
type Filters struct {
	// Temporal is (filters, taps). Spatial is (size, channels · filters), and has the BiMap in it.
	Temporal, Spatial device.Array
	// Threshold is the ReEig's, and Scale the batch norm's s.
	Threshold, Scale float64
}

// FitTSMNet is FitNetwork for rows that have their trials. Those are cut to so many samples. The result's head is the SPDRMLR alone.
func (p *Problem) FitTSMNet(env device.Env, c Choice, batches Batches, samples int, domains Domains) (Result, Filters, error) {
	n := networks.NewTSMNet(len(p.Task.Outputs))
	n.Size, n.Taps, n.Domains = c.Dims[0], min(n.Taps, (samples+1)/2), len(domains.Names)
	b := body{key: [2]int{n.Domains, samples}, example: [][]int{{1, p.Train.Size, samples}, {1}}, rate: tsmNetRate}
	b.build = func(scope *model.Scope, in []*graph.Node) *graph.Node {
		n := n
		n.Head = func(_ *model.Scope, x *graph.Node, outputs int) *graph.Node { return c.Build(scope, x, outputs) }
		return n.BuildByDomain(scope, in[0], graph.ConvertDType(in[1], dtypes.Int32))
	}
	batches.inputs = func(rows *dataset.Set) []device.Input {
		trials := device.Zeros(rows.Len(), rows.Size, samples)
		for i, channel := range slices.Concat(rows.Trials...) {
			copy(trials.Data[i*samples:][:samples], channel)
		}
		numbers := lists.Map(domains.Of(rows), func(name string) float64 { return float64(slices.Index(domains.Names, name)) })
		return []device.Input{trials, device.Of(numbers, rows.Len())}
	}
	b.heldOutputs = func(env device.Env, weights arrays) ([][]float64, error) {
		return p.heldOutputsOf(env, c, b, batches, weights)
	}
	result, err := p.fitBody(env, c, batches, b)
	if err != nil {
		return result, Filters{}, err
	}
	filters, err := filtersOf(env, n, result.Weights)
	result.Head = Head{Architecture: Architecture{Kind: RMLR, Geometry: c.Geometry}, Weights: arrays{
		ReferencePath: result.Weights[ReferencePath], WeightsPath: result.Weights[WeightsPath], BiasesPath: result.Weights[BiasesPath],
	}}
	result.Stiffness = stiffest // The network has no penalty that would say more.
	return result, filters, err
}

func (p *Problem) heldOutputsOf(env device.Env, c Choice, b body, batches Batches, weights arrays) (outputs [][]float64, err error) {
	const size = 32
	program, giveBack := env.Borrow(func(scope *model.Scope, in []*graph.Node) []*graph.Node { return []*graph.Node{b.build(scope, in)} },
		"predict from trials", c.Architecture, b.key, b.example, len(p.Task.Outputs))
	defer giveBack()
	variables, err := device.PutAll(env.Target, weights)
	if err != nil {
		return nil, err
	}
	defer variables.Free()
	for rows := range slices.Chunk(lists.Range(0, p.Held.Len()), size) {
		results, err := program.Run(variables, batches.inputs(p.Held.Subset(slices.Repeat(rows, size)[:size]))...)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, results[0].Rows()[:len(rows)]...)
	}
	for _, row := range outputs {
		if !ops.Finite(floats.Sum(row)) { // No batch has yet had a row of its domain.
			clear(row)
		}
	}
	return outputs, nil
}

func filtersOf(env device.Env, n networks.TSMNet, weights arrays) (f Filters, err error) {
	store := model.NewStore()
	defer store.Finalize()
	store.VariableWithValue("/rotation", weights["/bimap/rotation"].HostTensor(env.DType))
	tensor, err := layers.BiMapWeights(env.Backend, store.RootScope(), n.Size)
	if err != nil {
		return f, err
	}
	defer device.Free(tensor)
	w, err := device.Read(tensor)
	if err != nil {
		return f, err
	}
	spatial := weights["/spatial"+WeightsPath].Data
	var both mat.Dense
	both.Mul(mat.NewDense(n.SpatialFilters, n.Size, w.Data).T(), mat.NewDense(n.SpatialFilters, len(spatial)/n.SpatialFilters, spatial))
	return Filters{
		Temporal: device.Of(weights["/temporal"+WeightsPath].Data, n.TemporalFilters, n.Taps),
		Spatial:  device.Of(both.RawMatrix().Data, n.Size, both.RawMatrix().Cols), Threshold: n.Threshold,
		Scale: math.Exp(weights["/norm/log_scale"].Data[0]),
	}, nil
}

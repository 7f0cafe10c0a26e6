package head

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// An objective is the loss of the variables in scope, on some data and at a penalty.
// It sums over rows with device.Total, so that it may be given a share of them.
type objective func(scope *model.Scope, data []*Node, l2 *Node) *Node

// Where a stepper's store keeps the objective's variables, and the data.
const modelScope, dataScope = "/model", "/data"

// A stepper is GoMLX's trainer with data that stays on the device. It compiles once, so it serves one shape of
// data and weights, and it is locked for the length of a fit.
type stepper struct {
	sync.Mutex
	target  device.Target
	store   *model.Store
	trainer *train.Trainer
	inputs  int // how many arrays of data

	// The trainer cannot run under SPMD. On several devices this program finds the loss and the gradients,
	// and the trainer is given a loss that has those.
	spread *device.Program
	shares []device.Input
}

// borrowStepper returns the stepper that the backend keeps under a key, locked. giveBack unlocks it, and frees all but its graph.
func borrowStepper(target device.Target, loss objective, method optimizer.Interface, key ...any) (s *stepper, giveBack func()) {
	s, release := device.Keep(target, func() *stepper { return newStepper(target, loss, method) }, key...)
	s.Lock()
	return s, func() {
		s.dropShares()
		for _, scope := range []string{dataScope, modelScope, adamScope} {
			for v := range s.store.Scope(scope).IterVariables() {
				_ = v.Reset() // it fails only for a value that is gone already
			}
		}
		s.Unlock()
		release()
	}
}

func newStepper(target device.Target, loss objective, method optimizer.Interface) *stepper {
	s := &stepper{target: target, store: model.NewStore()}
	stepLoss := func(scope *model.Scope, in []*Node) *Node {
		data := make([]*Node, s.inputs)
		for i := range data {
			data[i] = s.store.GetVariable(fmt.Sprint(dataScope, "/", i)).NodeValue(in[0])
		}
		return loss(scope, data, in[0])
	}
	if target.Devices > 1 {
		s.spread, stepLoss = target.Program(averagedGradients(loss)), withGivenGradients
	}
	s.trainer = train.NewTrainer(target.Backend, s.store, func(_ *model.Scope, _ any, in []*Node) []*Node {
		train.AddMainLoss(stepLoss(s.store.Scope(modelScope), in))
		return nil
	}, nil, method, nil, nil)
	return s
}

// trainable lists the variables that are learned, by path.
func trainable(scope *model.Scope) []*model.Variable {
	all := slices.SortedFunc(scope.IterVariables(), func(a, b *model.Variable) int { return strings.Compare(a.Path(), b.Path()) })
	return slices.DeleteFunc(all, func(v *model.Variable) bool { return !v.Trainable })
}

func nodesOf(variables []*model.Variable, g *Graph) []*Node {
	nodes := make([]*Node, len(variables))
	for i, v := range variables {
		nodes[i] = v.NodeValue(g)
	}
	return nodes
}

// averagedGradients takes l2 and the data to the loss and its gradients.
func averagedGradients(loss objective) device.Build {
	return func(scope *model.Scope, in []*Node) []*Node {
		value := loss(scope, in[1:], in[0])
		outputs := []*Node{value}
		for _, gradient := range Gradient(value, nodesOf(trainable(scope), value.Graph())...) {
			outputs = append(outputs, Reshape(DivScalar(device.Total(gradient), value.Graph().NumDevices()), -1))
		}
		return outputs
	}
}

// withGivenGradients takes a value and flat gradients to a loss that has them.
func withGivenGradients(scope *model.Scope, in []*Node) *Node {
	loss := in[0]
	for i, v := range nodesOf(trainable(scope), loss.Graph()) {
		loss = Add(loss, ReduceAllSum(Mul(Reshape(Sub(v, StopGradient(v)), -1), in[1+i])))
	}
	return loss
}

// write sets variables below a scope, and makes those that are new.
func (s *stepper) write(scope string, values arrays) error {
	for path, array := range values {
		tensor, err := array.Tensor(s.target.Backend, 0, s.target.DType)
		if err != nil {
			return err
		}
		if v := s.store.GetVariable(scope + path); v == nil {
			s.store.VariableWithValue(scope+path, tensor).SetTrainable(strings.HasPrefix(scope+path, modelScope+"/"))
		} else if err := v.SetValue(tensor); err != nil {
			return err
		}
	}
	return nil
}

// read returns the variables of the stepper's dtype below a scope.
func (s *stepper) read(scope string) (arrays, error) { return readVariables(s.store, scope, s.target) }

func readVariables(store *model.Store, scope string, target device.Target) (arrays, error) {
	values := arrays{}
	for v := range store.IterVariables() {
		if !strings.HasPrefix(v.Path(), scope+"/") || v.DType() != target.DType {
			continue
		}
		tensor, err := v.Value()
		if err == nil {
			values[strings.TrimPrefix(v.Path(), scope)], err = device.Read(tensor)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// forget zeroes an optimiser's memory, which makes it start afresh.
func (s *stepper) forget(scope string) (err error) {
	for v := range s.store.Scope(scope).IterVariables() {
		err = errors.Join(err, v.SetValue(tensors.FromShape(v.Shape())))
	}
	return err
}

// put places data on the devices. A device.Split has a row for each example, and is shared among them.
func (s *stepper) put(data ...device.Input) error {
	s.dropShares()
	s.inputs = len(data)
	for i, input := range data {
		if s.spread != nil {
			value, err := s.target.Put(input)
			if err != nil {
				return err
			}
			s.shares = append(s.shares, value)
			continue
		}
		array, whole := input.(device.Array)
		if !whole {
			array = device.Array(input.(device.Split))
		}
		if err := s.write(dataScope, arrays{fmt.Sprint("/", i): array}); err != nil {
			return err
		}
	}
	return nil
}

func (s *stepper) dropShares() {
	for _, share := range s.shares {
		share.(device.Value).Free()
	}
	s.shares = nil
}

// step updates the weights once, and returns the loss before that.
func (s *stepper) step(l2 float64) (loss float64, err error) {
	inputs := []device.Array{device.Of([]float64{l2})}
	if s.spread != nil {
		if inputs, err = s.spreadGradients(inputs[0]); err != nil {
			return 0, err
		}
	}
	batch := train.Batch{Inputs: make([]*tensors.Tensor, len(inputs))}
	for i, input := range inputs {
		if batch.Inputs[i], err = input.Tensor(s.target.Backend, 0, s.target.DType); err != nil {
			return 0, err
		}
	}
	metrics, err := s.trainer.TrainStep(batch)
	if err != nil {
		return 0, err
	}
	defer device.Free(metrics...)
	value, err := device.Read(metrics[0])
	if err != nil {
		return 0, err
	}
	return value.Data[0], nil
}

func (s *stepper) spreadGradients(l2 device.Array) ([]device.Array, error) {
	weights, err := s.read(modelScope)
	if err != nil {
		return nil, err
	}
	variables, err := device.PutAll(s.target, weights)
	if err != nil {
		return nil, err
	}
	defer variables.Free()
	outputs, err := s.spread.Run(variables, append([]device.Input{l2}, s.shares...)...)
	for i, copies := range outputs { // every device has the same
		outputs[i].Data = copies.Data[:len(copies.Data)/s.target.Devices]
		if i > 0 { // a gradient, and not the loss
			outputs[i].Dims = []int{len(outputs[i].Data)}
		}
	}
	return outputs, err
}

// Close frees the graph, the data and the weights.
func (s *stepper) Close() {
	s.dropShares()
	if s.spread != nil {
		s.spread.Close()
	}
	s.trainer.ResetComputationGraphs()
	s.store.Finalize()
}

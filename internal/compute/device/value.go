package device

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/tensors"
)

// A Target is where programs run, and in which type.
type Target struct {
	Backend compute.Backend
	DType   dtypes.DType
	Devices int // at least 1
}

// Single returns the target with only its first device.
func (t Target) Single() Target {
	t.Devices = 1
	return t
}

// An Input is an Array, which every device gets whole, a Padded, which they share, or a Value.
type Input interface {
	// place returns the input on the devices, and whether that is a copy for the caller to free.
	place(t Target) (v Value, copied bool, err error)
}

// A Value stays on the devices, one tensor on each, until it is freed.
type Value []*tensors.Tensor

// Free releases the value.
func (v Value) Free() { Free(v...) }

// Put copies an input to the devices.
func (t Target) Put(input Input) (Value, error) {
	v, _, err := input.place(t)
	return v, err
}

func (v Value) place(Target) (Value, bool, error) { return v, false, nil }

func (a Array) place(t Target) (Value, bool, error) {
	return t.putEach(func(device int) (*tensors.Tensor, error) { return a.Tensor(t.Backend, device, t.DType) })
}

func (t Target) putEach(part func(device int) (*tensors.Tensor, error)) (v Value, copied bool, err error) {
	v = make(Value, t.Devices)
	for device := range v {
		if v[device], err = part(device); err != nil {
			v.Free()
			return nil, false, err
		}
	}
	return v, true, nil
}

// Variables are the values of a program's GoMLX variables, by path.
type Variables map[string]Value

// PutAll copies named arrays to the target's devices.
func PutAll[T Input](t Target, arrays map[string]T) (Variables, error) {
	variables := Variables{}
	for path, array := range arrays {
		value, err := t.Put(array)
		if err != nil {
			variables.Free()
			return nil, err
		}
		variables[path] = value
	}
	return variables, nil
}

// Free releases every value.
func (v Variables) Free() {
	for _, value := range v {
		value.Free()
	}
}

package models

import (
	"context"
	"encoding/json"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// An Inspection is what a set's matrices are like, and the conditioning that its good ones call for.
type Inspection struct {
	Conditioning Conditioning
	Faults       Faults
	Singular     int // how many are
	HighestRank  int // the lowest is the Conditioning's
	// ConditionNumber is the median after scaling, and +Inf where most matrices are singular.
	ConditionNumber float64
	// Remedies says in plain lines what the conditioning does beyond scaling.
	Remedies []string
}

// MarshalJSON writes null for a ConditionNumber that is infinite.
func (in Inspection) MarshalJSON() ([]byte, error) {
	type fields Inspection // which lack this method
	return json.Marshal(struct {
		fields
		ConditionNumber *float64
	}{fields(in), lists.Either(ops.Finite(in.ConditionNumber), &in.ConditionNumber, nil)})
}

// An Inspector examines sets. Many goroutines may use it at once.
type Inspector struct{ target device.Target }

// NewInspector computes in dtype, on that many of the backend's devices.
func NewInspector(be compute.Backend, dtype dtypes.DType, devices int) *Inspector {
	return &Inspector{device.Target{Backend: be, DType: dtype, Devices: max(devices, 1)}}
}

// Close does nothing, as the compiled graphs are the backend's.
//
// Deprecated: There is no need to call it.
func (in *Inspector) Close() {}

// Inspect reads a set, which may be on disk. Bad matrices are reported in the result, not as an error.
func (in *Inspector) Inspect(ctx context.Context, set *dataset.Set) (_ *Inspection, err error) {
	defer message.Catch(&err)
	if err := set.Check(); err != nil {
		return nil, err
	}
	env := device.Env{Context: ctx, Target: in.target}
	if _, set, err = (stage.Recipe{stage.FitCovariance}).Fit(env, set); err != nil {
		return nil, err
	}
	found, err := stage.Inspect(env, set)
	if err != nil {
		return nil, err
	}
	outliers, err := found.Outliers(set)
	if err != nil {
		return nil, err
	}
	result := &Inspection{
		Conditioning: Conditioning(found.Conditioning), Faults: faultsOf(0, found.Faults),
		Singular: len(found.Singular), HighestRank: found.HighestRank, Remedies: append(found.Remedies, outliers...),
	}
	result.ConditionNumber, err = found.ConditionNumber(env, set)
	return result, err
}

// Condition returns a set's matrices as prediction would see them: c is applied, and a matrix that is more
// singular than c allows for is shrunk further. A bad matrix is nil, and has a Fault.
func (in *Inspector) Condition(ctx context.Context, c Conditioning, set *dataset.Set) (matrices [][]float64, faults Faults, err error) {
	defer message.Catch(&err)
	if err := set.Check(); err != nil {
		return nil, nil, err
	}
	stages := stage.List{&stage.Covariance{Estimator: set.Estimator}, &stage.Conditioner{Conditioning: stage.Conditioning(c)}}
	return throughStages(device.Env{Context: ctx, Target: in.target}, stages, set)
}

// throughStages returns what the stages make of a set's rows, with nil for a bad one.
func throughStages(env device.Env, stages stage.List, set *dataset.Set) (matrices [][]float64, faults Faults, err error) {
	err = set.EachPiece(func(first int, piece *dataset.Set) error {
		found := stage.NewFindings(piece.Len())
		rows, err := stages.Transform(env, piece, found)
		if err != nil {
			return err
		}
		matrices, faults = append(matrices, rows.Matrices...), append(faults, faultsOf(first, found.Faults)...)
		return nil
	})
	for _, fault := range faults {
		matrices[fault.Row] = nil
	}
	return matrices, faults, err
}

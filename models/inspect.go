package models

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/solver"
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

// An Inspector examines many sets with one compilation. Many goroutines may use it at once.
type Inspector struct {
	target      device.Target
	eigenvalues *device.Program
}

// NewInspector computes in dtype, on that many of the backend's devices. Call Close when done.
func NewInspector(be compute.Backend, dtype dtypes.DType, devices int) *Inspector {
	target := device.Target{Backend: be, DType: dtype, Devices: max(devices, 1)}
	return &Inspector{target, target.Program(func(_ *model.Scope, in []*graph.Node) []*graph.Node {
		return []*graph.Node{solver.Eigenvalues(in[0])}
	})}
}

// Close frees the compiled graphs.
func (in *Inspector) Close() { in.eigenvalues.Close() }

// Inspect reads a set, which may be on disk. Bad matrices are reported in the result, not as an error.
func (in *Inspector) Inspect(ctx context.Context, set *dataset.Set) (*Inspection, error) {
	if err := set.Check(); err != nil {
		return nil, err
	}
	faults := make([]error, set.Len())
	for { // an indefinite matrix shows only after scaling, which must then be fitted without it
		result, err := scaleChannels(ctx, set, faults)
		if err != nil {
			return nil, err
		}
		settled, err := in.measure(ctx, set, faults, result)
		if err != nil {
			return nil, err
		}
		if settled {
			for row, fault := range faults {
				if fault != nil {
					result.Faults = append(result.Faults, Fault{row, fault})
				}
			}
			return result, nil
		}
	}
}

// scaleChannels screens the matrices, drops the channels with no power and scales the rest.
func scaleChannels(ctx context.Context, set *dataset.Set, faults []error) (*Inspection, error) {
	all := unchanged(set.Size, set.Dropped)
	if all.Kept == nil {
		return nil, fmt.Errorf("%s: --drop-channels leaves no channel", set.Name())
	}
	power, good := make([]float64, set.Size), 0.0
	err := set.EachPiece(func(first int, piece *dataset.Set) error {
		for i, matrix := range piece.Matrices {
			if faults[first+i] == nil {
				faults[first+i] = all.screen(piece, i)
			}
			if faults[first+i] == nil {
				good++
				for _, channel := range all.Kept {
					power[channel] += math.Abs(matrix[channel*(set.Size+1)])
				}
			}
		}
		return ctx.Err()
	})
	c, flat := Conditioning{Size: set.Size, Channels: set.Channels}, []string(nil)
	for _, channel := range all.Kept {
		if power[channel] == 0 {
			flat = append(flat, set.ChannelName(channel))
		} else {
			c.Kept, c.Scale = append(c.Kept, channel), append(c.Scale, math.Sqrt(good)/math.Sqrt(power[channel]))
		}
	}
	if c.Kept == nil { // every diagonal is zero, and the eigenvalues will say what that means
		return &Inspection{Conditioning: all}, err
	}
	result := &Inspection{Conditioning: c}
	if flat != nil {
		result.Remedies = []string{"dropped for being zero in every matrix: " + strings.Join(flat, ", ")}
	}
	return result, err
}

// measure fills in what the eigenvalues tell. It is not settled if it finds more faults.
func (in *Inspector) measure(ctx context.Context, set *dataset.Set, faults []error, result *Inspection) (settled bool, err error) {
	c, scaled := &result.Conditioning, result.Conditioning
	c.Rank, settled = len(c.Kept), true
	var powers, conditions []float64
	err = set.EachPiece(func(first int, piece *dataset.Set) error {
		spectra, err := in.spectra(ctx, scaled, piece)
		for i, s := range spectra {
			if faults[first+i] != nil {
				continue
			}
			if faults[first+i] = s.fault(piece, i); s.indefinite {
				settled = false
				continue
			}
			condition := 1 / s.lowest
			if s.rank < len(c.Kept) {
				result.Singular, condition = result.Singular+1, math.Inf(1)
			}
			c.Rank, result.HighestRank, c.Shrinkage = min(c.Rank, s.rank), max(result.HighestRank, s.rank), max(c.Shrinkage, s.shrinkage)
			powers, conditions = append(powers, c.power(piece.Matrices[i])), append(conditions, condition)
		}
		return err
	})
	if powers != nil {
		c.Power, result.ConditionNumber = [3]float64{slices.Min(powers), median(powers), slices.Max(powers)}, median(conditions)
	}
	if result.Singular > 0 {
		result.Remedies = append(result.Remedies, fmt.Sprintf("%d of %d matrices are singular (rank %d of %d at the lowest), so every matrix becomes %.4g X + %.2g tr(X)/n I, now and at prediction",
			result.Singular, len(powers), c.Rank, len(c.Kept), 1-c.Shrinkage, c.Shrinkage))
	}
	return settled, err
}

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func (in *Inspector) spectra(ctx context.Context, c Conditioning, set *dataset.Set) ([]spectrum, error) {
	epsilon, spectra := max(set.Precision(), ops.Epsilon(in.target.DType)), make([]spectrum, set.Len())
	matrix := func(i int) []float64 { return c.Apply(set.Matrices[i]) }
	values, err := in.eigenvalues.Map(ctx, device.Matrices{Count: set.Len(), Size: len(c.Kept), At: matrix}, nil)
	if err != nil {
		return nil, err
	}
	for i := range spectra {
		spectra[i] = c.diagnose(values[i], epsilon)
	}
	return spectra, nil
}

// Condition returns a set's matrices as prediction would see them: c is applied, and a matrix that is more
// singular than c allows for is shrunk further. A bad matrix is nil, and has a Fault.
func (in *Inspector) Condition(ctx context.Context, c Conditioning, set *dataset.Set) (matrices [][]float64, faults Faults, err error) {
	if err := set.Check(); err != nil {
		return nil, nil, err
	}
	if c, err = c.alignedTo(set); err != nil {
		return nil, nil, err
	}
	matrices = make([][]float64, set.Len())
	err = set.EachPiece(func(first int, piece *dataset.Set) error {
		spectra, err := in.spectra(ctx, c, piece)
		for i, s := range spectra {
			fault := c.screen(piece, i)
			if fault == nil {
				fault = s.fault(piece, i)
			}
			switch {
			case fault != nil:
				faults = append(faults, Fault{first + i, fault})
			case s.outgrows(c):
				matrices[first+i] = c.withShrinkage(s.shrinkage).Apply(piece.Matrices[i])
			default:
				matrices[first+i] = c.Apply(piece.Matrices[i])
			}
		}
		return err
	})
	return matrices, faults, err
}

package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/seam"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// Options are the command's flags of the same names. The zero value searches for the best SPDRMLR classifier.
// Whatever is set leaves the search, and setting both Metric and L2 skips it.
type Options struct {
	Model models.Kind // the default is models.RMLR
	Task  string      // "classify", the default, or "regress"

	Metric      manifold.Metric
	Theta, L2   *float64 // as in L2: new(1e-3)
	Alpha, Beta float64  // an Alpha of 0 stands for 1
	// FixedReference holds AIM's or BWM's reference at the Fréchet mean.
	FixedReference bool
	// Recenter is "auto", the default, "on" or "off".
	Recenter string
	// ClassWeight is "none" or "balanced". The default is balanced once a class has four times another's matrices.
	ClassWeight string
	SkipBad     bool

	Dims       []int // of an SPDNet's blocks
	BatchNorm  bool
	Checkpoint string // a folder, from which a network resumes

	BatchSize, Epochs int   // chosen when 0
	MaxMemory         int64 // in bytes; 0 stands for dataset.DefaultMaxMemory

	DType   dtypes.DType // the default is float64, or float32 on a TPU
	Devices int          // the default is 1
	Seed    uint64

	// Progress, if set, hears how much of a stage is done. It is called from one goroutine at a time.
	Progress func(stage string, done, total int)
}

const regress = "regress"

func (o Options) isNetwork() bool { return o.Model == models.PerClass || o.Model == models.SPDNet }

// normalised fills in the defaults that need no data, and checks the rest.
func (o Options) normalised(be compute.Backend) (Options, error) {
	o.Model, o.Devices = cmp.Or(models.Kind(strings.ToLower(string(o.Model))), models.RMLR), cmp.Or(o.Devices, 1)
	o.Task, o.Recenter, o.ClassWeight = cmp.Or(strings.ToLower(o.Task), "classify"), cmp.Or(strings.ToLower(o.Recenter), "auto"), strings.ToLower(o.ClassWeight)
	o.Alpha, o.MaxMemory = cmp.Or(o.Alpha, 1), cmp.Or(o.MaxMemory, dataset.DefaultMaxMemory())
	if platform, _ := seam.Plugin(be); platform == "tpu" {
		o.DType = cmp.Or(o.DType, dtypes.Float32)
	}
	o.DType = cmp.Or(o.DType, dtypes.Float64)
	if o.Metric != "" {
		var err error
		if o.Metric, err = manifold.ParseMetric(string(o.Metric)); err != nil {
			return o, err
		}
	}
	return o, cmp.Or(o.checkValues(be), o.checkCombination())
}

func (o Options) checkValues(be compute.Backend) error {
	switch {
	case o.Task != "classify" && o.Task != regress:
		return fmt.Errorf("--task %s: choose classify or regress", o.Task)
	case !slices.Contains([]string{"auto", "on", "off"}, o.Recenter):
		return fmt.Errorf("--recenter %s: choose auto, on or off", o.Recenter)
	case !slices.Contains([]string{"", "none", "balanced"}, o.ClassWeight):
		return fmt.Errorf("--class-weight %s: choose none or balanced", o.ClassWeight)
	case o.L2 != nil && (!(*o.L2 >= 0) || math.IsInf(*o.L2, 0)):
		return fmt.Errorf("--l2 %g: give a finite number that is not negative, or auto", *o.L2)
	case o.DType != dtypes.Float32 && o.DType != dtypes.Float64:
		return fmt.Errorf("--dtype %s: choose float32 or float64", o.DType)
	case o.BatchSize < 0 || o.Epochs < 0 || o.MaxMemory < 0:
		return errors.New("--batch-size, --epochs and --max-memory must be positive")
	case o.Devices < 1 || o.Devices > be.NumDevices():
		return fmt.Errorf("--devices %d: this backend has %d", o.Devices, be.NumDevices())
	}
	return nil
}

func (o Options) checkCombination() error {
	switch {
	case o.Task == regress && (o.Model == models.PerClass || o.Model == models.MDM):
		return fmt.Errorf("--model %s only classifies; regress with rmlr or spdnet", o.Model)
	case o.Task == regress && o.ClassWeight == "balanced":
		return errors.New("--class-weight is for classes, not for --task regress")
	case o.Checkpoint != "" && !o.isNetwork():
		return errors.New("--checkpoint is for the networks: --model spdnet or per-class")
	case o.BatchNorm && o.Devices > 1:
		return errors.New("--batch-norm needs its whole batch on one device; leave out --devices")
	case o.FixedReference && o.isNetwork():
		return errors.New("--fixed-reference is for --model rmlr; a network always learns its references")
	}
	return nil
}

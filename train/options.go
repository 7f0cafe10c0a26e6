package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/notice"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/seam"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// Options are the command's flags of the same names. The zero value searches for the best SPDRMLR classifier.
// Whatever is set leaves the search, and setting both Metric and L2 skips it.
type Options struct {
	Model models.Kind // the default is models.RMLR
	// Task is "classify" or "regress". The default classifies, but refuses labels that look like measurements or ids.
	Task string

	Metric      manifold.Metric
	Theta, L2   *float64 // as in L2: new(1e-3)
	Alpha, Beta float64  // an Alpha of 0 stands for 1
	// FixedReference holds AIM's or BWM's reference at the Fréchet mean.
	FixedReference bool
	// Recenter is "auto", the default, "on" or "off".
	Recenter string
	// Personal gives each group a head of its own, beside the shared one: "auto", the default, "on" or "off".
	Personal string
	// Embedding is the matrix that a trial becomes: "auto", the default, "plain", "mean", "delays", "evoked" or "bands".
	Embedding string
	// ClassWeight is "none" or "balanced". The default is balanced once a class has four times another's matrices.
	ClassWeight string
	// Confounds names columns of the set's Covariates, numeric or categorical, whose effect on the tangent features is removed.
	Confounds []string
	// SkipBad leaves out the rows whose matrix is bad or whose label is missing, instead of failing.
	SkipBad bool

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

	// knownOnly holds when no stranger will be predicted, so that their classifiers need no search.
	knownOnly bool
	// watches holds for a model that will be used, and not only scored, and so should know outliers.
	watches bool
	// untuned is for a baseline, which has scikit-learn's default penalty.
	untuned bool
}

// The values of the options that are words.
const (
	classify, regress = "classify", "regress"
	auto, on, off     = "auto", "on", "off"
	balanced          = "balanced"
)

func (o Options) isNetwork() bool { return o.Model == models.PerClass || o.Model == models.SPDNet }

// start fills in the defaults that need no data, checks the rest, and returns what the work runs with.
func (o Options) start(ctx context.Context, be compute.Backend) (env job.Env, _ Options, err error) {
	if be == nil {
		return env, o, errors.New("there is no backend; open one with backend.Open")
	}
	if platform, _ := seam.Plugin(be); platform == "tpu" {
		o.DType = cmp.Or(o.DType, dtypes.Float32)
	}
	if o, err = o.withDefaults(); err != nil {
		return env, o, err
	}
	if err := cmp.Or(o.checkValues(be), o.checkCombination()); err != nil {
		return env, o, err
	}
	if _, err := backend.Describe(be, o.DType, 1); err != nil {
		return env, o, err
	}
	env = job.Env{Context: ctx, Target: device.Target{Backend: be, DType: o.DType, Devices: o.Devices}, Log: &job.Log{Progress: o.Progress}}
	env.Warn(o.ignored()...)
	if platform, _ := seam.Plugin(be); platform == seam.Go {
		notice.Once("training runs on the go backend. On all but small data XLA is faster: %s, in a build with cgo. A model that is "+
			"trained there runs here", option.CPUBackend)
	}
	return env, o, nil
}

// forUse adapts the options to a model that outlives its training. Recordings that name no subject are groups only for the folds:
// no later file will have one of their names, so a mean or a head of their own is not searched for.
func (o Options) forUse(s study) Options {
	o.watches = true
	if !s.hasOnlyFiles() {
		return o
	}
	for _, option := range []*string{&o.Recenter, &o.Personal} {
		if *option == auto {
			*option = off
		}
	}
	return o
}

func (o Options) withDefaults() (Options, error) {
	o.Model = cmp.Or(models.Kind(strings.ToLower(string(o.Model))), models.RMLR)
	o.Task, o.ClassWeight = strings.ToLower(o.Task), strings.ToLower(o.ClassWeight)
	o.Recenter = cmp.Or(strings.ToLower(o.Recenter), auto)
	o.Personal, o.Embedding = cmp.Or(strings.ToLower(o.Personal), auto), cmp.Or(strings.ToLower(o.Embedding), auto)
	o.Alpha = cmp.Or(o.Alpha, 1)
	o.Dims = slices.Clone(o.Dims)
	o.MaxMemory = cmp.Or(o.MaxMemory, dataset.DefaultMaxMemory())
	o.DType, o.Devices = cmp.Or(o.DType, dtypes.Float64), cmp.Or(o.Devices, 1)
	if o.Metric == "" {
		return o, nil
	}
	metric, err := manifold.ParseMetric(string(o.Metric))
	if err != nil {
		return o, problem.Option(option.Metric, o.Metric, "%v", err)
	}
	o.Metric = metric
	return o, nil
}

func (o Options) checkValues(be compute.Backend) error {
	switch {
	case !slices.Contains([]string{"", classify, regress}, o.Task):
		return problem.Option(option.Task, o.Task, "choose classify or regress")
	case !slices.Contains([]string{auto, on, off}, o.Recenter):
		return problem.Option(option.Recenter, o.Recenter, "choose auto, on or off")
	case !slices.Contains([]string{auto, on, off}, o.Personal):
		return problem.Option(option.Personal, o.Personal, "choose auto, on or off")
	case o.Embedding != auto && variantsOf(o.Embedding) == nil:
		return problem.Option(option.Embedding, o.Embedding, "choose auto, plain, mean, delays, evoked or bands")
	case !slices.Contains([]string{"", "none", balanced}, o.ClassWeight):
		return problem.Option(option.ClassWeight, o.ClassWeight, "choose none or balanced")
	case o.L2 != nil && (!(*o.L2 >= 0) || math.IsInf(*o.L2, 0)):
		return problem.Option(option.L2, *o.L2, "give a finite number that is not negative, or leave it to the search")
	case o.DType != dtypes.Float32 && o.DType != dtypes.Float64:
		return problem.Option(option.DType, o.DType, "choose float32 or float64")
	case o.BatchSize < 0:
		return problem.Option(option.BatchSize, o.BatchSize, "it must be positive")
	case o.Epochs < 0:
		return problem.Option(option.Epochs, o.Epochs, "it must be positive")
	case o.MaxMemory < 0:
		return problem.Option(option.MaxMemory, o.MaxMemory, "it must be positive")
	case o.Devices < 1 || o.Devices > be.NumDevices():
		return problem.Option(option.Devices, o.Devices, "this backend has %d", be.NumDevices())
	}
	return nil
}

func (o Options) checkCombination() error {
	switch {
	case o.Task == regress && (o.Model == models.PerClass || o.Model == models.MDM):
		return problem.Option(option.Model, o.Model, "it only classifies; regress with rmlr or spdnet")
	case o.Task == regress && o.ClassWeight == balanced:
		return problem.Option(option.ClassWeight, nil, "it is for classes, not for %s", option.Regress)
	case o.Checkpoint != "" && !o.isNetwork():
		return problem.Option(option.Checkpoint, nil, "it is for the networks: %s or per-class", option.Model.Is("spdnet"))
	case o.BatchNorm && o.Devices > 1:
		return problem.Option(option.BatchNorm, nil, "it needs its whole batch on one device; leave out %s", option.Devices)
	case o.FixedReference && o.isNetwork():
		return problem.Option(option.FixedReference, nil, "it is for %s; a network always learns its references",
			option.Model.Is("rmlr"))
	}
	return nil
}

// ignored warns of each option that is set, but that the others leave nothing to do.
func (o Options) ignored() (warnings []string) {
	ignore := func(isSet bool, ignored option.Option, because string) {
		if isSet {
			warnings = append(warnings, fmt.Sprintf("%s is ignored, as %s", ignored, because))
		}
	}
	usesTheta := slices.ContainsFunc(o.metrics(), o.hasTheta)
	ignore(o.Theta != nil && !usesTheta, option.Theta, "it is the power of PEM and BWM, and this model uses neither")
	if o.Model == models.MDM {
		const because = "MDM only finds the mean of each class"
		ignore(o.Epochs > 0, option.Epochs, because)
		ignore(o.BatchSize > 0, option.BatchSize, because)
		ignore(o.L2 != nil, option.L2, because)
		ignore(o.ClassWeight != "", option.ClassWeight, because)
		ignore(o.FixedReference, option.FixedReference, because)
	}
	return warnings
}

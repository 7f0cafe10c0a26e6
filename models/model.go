// Package models has whole classifiers and regressors: the conditioning of the input, the layers, the weights
// and the names of the classes. It predicts, saves and loads, and exchanges weights with PyTorch.
// Package train makes models from data.
package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/seam"
)

// A Spec is everything about a model but its arrays.
type Spec struct {
	// Plain serves all data but that of the Groups, when there is a Recentred classifier for those.
	Plain     Architecture  `json:"plain"`
	Recentred *Architecture `json:"recentred,omitempty"`
	// Groups have their mean stored. They are named "group/session" when RecenterBy is the sessions' key or column.
	Groups     []string `json:"groups,omitempty"`
	RecenterBy string   `json:"recenter_by,omitempty"`

	// A classifier has Classes, and a regressor Targets.
	Classes       []string `json:"classes,omitempty"`
	NumericLabels bool     `json:"numeric_labels,omitempty"`
	Targets       []string `json:"targets,omitempty"`

	Estimator    dataset.Estimator `json:"estimator,omitempty"` // for trials
	Conditioning Conditioning      `json:"conditioning"`
	DType        string            `json:"dtype"` // "float32" or "float64"
	// Training is package train's summary. Prediction does not read it.
	Training json.RawMessage `json:"training,omitempty"`
}

// Outputs names the classes or the targets.
func (s Spec) Outputs() []string { return slices.Concat(s.Classes, s.Targets) }

// Names of the arrays. A classifier's are its prefix and then the path of each variable.
const (
	plainPrefix, recentredPrefix = "plain", "recentred"
	meanArray, groupMeansArray   = "mean", "group_means"
)

type arrays = map[string]device.Array

// A Model predicts. Many goroutines may use it at once. Call Close when done.
type Model struct {
	spec   Spec
	arrays arrays
	target device.Target

	mutex            sync.RWMutex // held for reading by every prediction
	closed           bool
	plain, recentred *classifier
	routes           sync.Map // the index of a group, or noGroup → func() (*route, error)
	frames           *device.Program
}

// Assemble is how package train hands over what it has fitted. Programs use train.Fit, Load or ImportTorch.
func Assemble(be compute.Backend, spec Spec, fitted device.Fitted) (*Model, error) {
	all := arrays{meanArray: fitted.Mean}
	for prefix, weights := range map[string]arrays{plainPrefix: fitted.Plain, recentredPrefix: fitted.Recentred} {
		for path, array := range weights {
			all[prefix+path] = array
		}
	}
	if n := len(spec.Conditioning.Kept); spec.Groups != nil {
		all[groupMeansArray] = device.Stack(fitted.GroupMeans, len(fitted.GroupMeans), n)
	}
	return newModel(be, spec, all)
}

func newModel(be compute.Backend, spec Spec, all arrays) (*Model, error) {
	if err := spec.check(all); err != nil {
		return nil, err
	}
	m := &Model{spec: spec, arrays: all, target: device.Target{Backend: be, DType: dtypes.Float64, Devices: 1}}
	if platform, _ := seam.Plugin(be); spec.DType == "float32" || platform == "tpu" {
		m.target.DType = dtypes.Float32
	}
	m.frames = m.target.Program(frameGraph)
	var err error
	if m.plain, err = m.newClassifier(spec.Plain, plainPrefix); err == nil && spec.Recentred != nil {
		m.recentred, err = m.newClassifier(*spec.Recentred, recentredPrefix)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (s Spec) check(all arrays) error {
	n := len(s.Conditioning.Kept)
	err := errors.Join(s.Conditioning.check(), s.Plain.Check(n))
	if s.Recentred != nil {
		err = errors.Join(err, s.Recentred.Check(n))
	}
	mean, hasMean := all[meanArray]
	switch {
	case err != nil:
		return err
	case (len(s.Classes) == 0) == (len(s.Targets) == 0):
		return errors.New("a model has either classes or targets")
	case hasMean && !slices.Equal(mean.Dims, []int{n, n}), len(s.Groups) > 0 && (!hasMean || !slices.Equal(all[groupMeansArray].Dims, []int{len(s.Groups), n, n})):
		return fmt.Errorf("the means do not fit %d groups of %d×%[2]d matrices", len(s.Groups), n)
	}
	return nil
}

func (m *Model) weights(prefix string) arrays {
	weights := arrays{}
	for name, array := range m.arrays {
		if path, ok := strings.CutPrefix(name, prefix); ok {
			weights[path] = array
		}
	}
	return weights
}

// Spec describes the model. Its slices are shared, and must not be changed.
func (m *Model) Spec() Spec { return m.spec }

// Open is dataset.Open with what the model remembers: the estimator for trials, and the sessions' key or column,
// if the file has it.
func (m *Model) Open(path string, options dataset.Options) (*dataset.Set, error) {
	if options.Estimator == "" {
		options.Estimator = m.spec.Estimator
	}
	if withSessions := options; options.RecenterBy == "" && m.spec.RecenterBy != "" {
		withSessions.RecenterBy = m.spec.RecenterBy
		if set, err := dataset.Open(path, withSessions); err == nil && set.SessionsKey != "" {
			return set, nil
		}
	}
	return dataset.Open(path, options)
}

// Close waits for the predictions under way, and frees the compiled graphs and the weights on the device.
func (m *Model) Close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.closed = true
	for _, find := range m.routes.Range {
		if r, err := find.(func() (*route, error))(); err == nil {
			r.frame.Free()
		}
	}
	m.routes.Clear()
	m.frames.Close()
	m.plain.close()
	m.recentred.close()
}

package models

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/internal/atomicfile"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/pipeline"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/statedict"
)

// FormatVersion is that of the files that Save writes. Load reads every version up to it.
const FormatVersion = 2

// Keys of the safetensors metadata.
const versionKey, specKey, checksumKey = "spdrmlr_format", "spec", "sha256"

type arrays = map[string]device.Array

// savedSpec is the JSON in a file. What a Spec says of the pipelines is left to them.
type savedSpec struct {
	Classes       []string `json:"classes,omitempty"`
	NumericLabels bool     `json:"numeric_labels,omitempty"`
	Targets       []string `json:"targets,omitempty"`
	ClassCounts   []int    `json:"class_counts,omitempty"`
	Balanced      bool     `json:"balanced,omitempty"`
	GroupBy       string   `json:"group_by,omitempty"`
	RecenterBy    string   `json:"recenter_by,omitempty"`
	DType         string   `json:"dtype"`

	Pipelines []pipeline.Saved `json:"pipelines"`
	Training  json.RawMessage  `json:"training,omitempty"`
}

// Save writes the model as one safetensors file, atomically.
func (m *Model) Save(path string) error {
	data, err := m.encode()
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

// WriteTo writes the bytes of the model's file.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	data, err := m.encode()
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(data).WriteTo(w)
}

func (m *Model) encode() ([]byte, error) {
	pipelines, all, err := m.pipelines.Save()
	if err != nil {
		return nil, err
	}
	s := m.spec
	spec, err := json.Marshal(savedSpec{
		s.Classes, s.NumericLabels, s.Targets, s.ClassCounts, s.Balanced, s.GroupBy, s.RecenterBy, s.DType, pipelines, s.Training,
	})
	if err != nil {
		return nil, err
	}
	return statedict.EncodeSafetensors(all, map[string]string{
		versionKey: strconv.Itoa(FormatVersion), specKey: string(spec), checksumKey: checksum(string(spec), all),
	})
}

func writeFile(path string, data []byte) error {
	if err := atomicfile.Write(path, data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// checksum covers the spec, and each array's name, shape and values in the order of the names.
func checksum(spec string, all arrays) string {
	data := []byte(spec)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		data, _ = binary.Append(fmt.Append(data, name, all[name].Dims), binary.LittleEndian, all[name].Data) // floats cannot fail
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Load reads a file that Save wrote. The model runs on any backend, wherever it was trained.
func Load(be compute.Backend, path string) (*Model, error) {
	spec, fitted, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return assemble(be, spec, fitted)
}

// Read is Load for the bytes of a model's file, such as those that go:embed gives.
func Read(be compute.Backend, r io.Reader) (*Model, error) {
	spec, fitted, err := read(r, "the model")
	if err != nil {
		return nil, err
	}
	return assemble(be, spec, fitted)
}

// ReadSpec describes a model file, with no need of a backend.
func ReadSpec(path string) (Spec, error) {
	spec, _, err := readFile(path)
	return spec, err
}

// ErrNotAModel is the error for a file of some other kind altogether.
var ErrNotAModel = errors.New("this is not a model file; give one that train.Fit or models.ImportTorch made, before the data")

// FileVersion returns the format version of a model file, even of one that is too new to load or whose arrays are damaged.
func FileVersion(path string) (int, error) {
	metadata, err := statedict.Metadata(path)
	if err != nil {
		return 0, err
	}
	version, _ := strconv.Atoi(metadata[versionKey]) // 0 is no version
	if version < 1 {
		return 0, problem.Data(path, "%w", ErrNotAModel)
	}
	return version, nil
}

func readFile(path string) (spec Spec, fitted pipeline.Fitted, err error) {
	file, err := os.Open(path)
	if err != nil {
		return spec, nil, err
	}
	defer file.Close()
	return read(file, path)
}

func read(r io.Reader, source string) (spec Spec, fitted pipeline.Fitted, err error) {
	buffered := bufio.NewReader(r)
	is, err := statedict.IsSafetensors(buffered)
	if err != nil {
		return spec, nil, err
	}
	if !is {
		return spec, nil, problem.Data(source, "%w", ErrNotAModel)
	}
	data, err := io.ReadAll(buffered)
	if err != nil {
		return spec, nil, err
	}
	if spec, fitted, err = decode(data); err != nil {
		return spec, nil, problem.Data(source, "%w", err)
	}
	return spec, fitted, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the model file is damaged (%w); copy it again, or train anew", cause)
}

func decode(data []byte) (spec Spec, fitted pipeline.Fitted, err error) {
	defer guard.Catch(&err)
	all, metadata, err := statedict.DecodeSafetensors(data)
	if err != nil {
		return spec, nil, damaged(err)
	}
	version, _ := strconv.Atoi(metadata[versionKey]) // 0 is no version
	switch {
	case version < 1:
		return spec, nil, errors.New("this safetensors file is no spdrmlr model, or is damaged; models.ImportTorch reads PyTorch weights")
	case version > FormatVersion:
		return spec, nil, fmt.Errorf("the model has format version %d, newer than this program's %d; upgrade spdrmlr", version, FormatVersion)
	case metadata[checksumKey] != checksum(metadata[specKey], all):
		return spec, nil, damaged(errors.New("its checksum is wrong"))
	case version == 1:
		spec, fitted, err = decodeFormat1([]byte(metadata[specKey]), all)
	default:
		spec, fitted, err = decodeFormat2([]byte(metadata[specKey]), all)
	}
	if err == nil {
		spec, err = spec.describing(fitted)
	}
	if err != nil {
		return spec, nil, damaged(err)
	}
	return spec, fitted, nil
}

func decodeFormat2(text []byte, all arrays) (spec Spec, fitted pipeline.Fitted, err error) {
	var saved savedSpec // whose keys are the Spec's too
	if err := errors.Join(json.Unmarshal(text, &saved), json.Unmarshal(text, &spec)); err != nil {
		return spec, nil, err
	}
	fitted, err = pipeline.Restore(saved.Pipelines, all)
	return spec, fitted, err
}

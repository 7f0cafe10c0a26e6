package models

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/gomlx/compute"
	"github.com/google/renameio/v2"

	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/statedict"
)

// FormatVersion is that of the files that Save writes. Load reads every version up to it.
const FormatVersion = 1

// Keys of the safetensors metadata.
const versionKey, specKey, checksumKey = "spdrmlr_format", "spec", "sha256"

// Save writes the model as one safetensors file, atomically.
func (m *Model) Save(path string) error {
	spec, err := json.Marshal(m.spec)
	if err != nil {
		return err
	}
	data, err := statedict.EncodeSafetensors(m.arrays, map[string]string{
		versionKey: strconv.Itoa(FormatVersion), specKey: string(spec), checksumKey: checksum(string(spec), m.arrays),
	})
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

func writeFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o644); err != nil {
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
	spec, all, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return newModel(be, spec, all)
}

// ReadSpec describes a model file, with no need of a backend.
func ReadSpec(path string) (Spec, error) {
	spec, _, err := readFile(path)
	return spec, err
}

// ErrNotAModel is the error for a file of some other kind altogether.
var ErrNotAModel = errors.New("this is not a model file; give one that `spdrmlr train` or `spdrmlr import` wrote, before the data")

func readFile(path string) (spec Spec, all arrays, err error) {
	is, err := statedict.IsSafetensors(path)
	if err != nil {
		return spec, nil, err
	}
	if !is {
		return spec, nil, fmt.Errorf("%s: %w", path, ErrNotAModel)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return spec, nil, err
	}
	if spec, all, err = decode(data); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return spec, all, err
}

func decode(data []byte) (spec Spec, all arrays, err error) {
	defer guard.Catch(&err)
	damaged := func(cause error) error {
		return fmt.Errorf("the model file is damaged (%w); copy it again, or train anew", cause)
	}
	all, metadata, err := statedict.DecodeSafetensors(data)
	if err != nil {
		return spec, nil, damaged(err)
	}
	switch version, _ := strconv.Atoi(metadata[versionKey]); {
	case version < 1:
		return spec, nil, errors.New("this safetensors file is no spdrmlr model, or is damaged; `spdrmlr import` reads PyTorch weights")
	case version > FormatVersion:
		return spec, nil, fmt.Errorf("the model has format version %d, newer than this program's %d; upgrade spdrmlr", version, FormatVersion)
	case metadata[checksumKey] != checksum(metadata[specKey], all):
		return spec, nil, damaged(errors.New("its checksum is wrong"))
	}
	if err = json.Unmarshal([]byte(metadata[specKey]), &spec); err == nil {
		err = spec.check(all)
	}
	if err != nil {
		return spec, nil, damaged(err)
	}
	return spec, all, nil
}

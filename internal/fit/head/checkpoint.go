package head

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/atomicfile"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// progress is all that a network's training needs to carry on after an epoch. Checkpoints store its fields by name, so
// do not rename them.
type progress struct {
	Weights, Adam, Best arrays
	Curve, HeldCurve    []float64
	Stale, Halvings     int // Stale counts the epochs since the held-out loss last fell
}

// A checkpoint is the file in which one network on one data set saves its progress. With no path it does nothing.
type checkpoint struct{ path string }

// checkpoint returns the checkpoint whose name is a hash of all that decides the training, so that no run resumes from
// another's.
func (n *network) checkpoint(env device.Env) checkpoint {
	b := n.batches
	if b.Checkpoint == "" {
		return checkpoint{}
	}
	hash := sha256.New()
	fmt.Fprint(hash, n.Architecture, n.Theta, n.L2, n.Balanced, b.Size, b.Seed, env.DType, b.Rows.Index, b.Rows.Labels, b.Rows.Targets)
	if len(b.Rows.Weights) > 0 {
		fmt.Fprint(hash, b.Rows.Weights)
	}
	if n.body.key != nil {
		fmt.Fprint(hash, n.body.key, b.Rows.Groups, b.Rows.Sessions)
	}
	for _, matrix := range slices.Concat(n.Train.Matrices, n.Held.Matrices) {
		_ = binary.Write(hash, binary.LittleEndian, matrix) // a hash takes any floats
	}
	return checkpoint{filepath.Join(b.Checkpoint, fmt.Sprintf("%.8x.checkpoint", hash.Sum(nil)))}
}

// resume restores the weights and Adam's moments from the file, if there is one, and returns the progress that it
// records.
func (c checkpoint) resume(env device.Env, optimiser *adam) (p progress, err error) {
	if c.path == "" {
		return p, nil
	}
	data, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, os.MkdirAll(filepath.Dir(c.path), 0o755)
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&p)
	}
	if err != nil {
		return p, fmt.Errorf("cannot resume from %s (%w); delete it to start again", c.path, err)
	}
	env.Warnf("resumed from %s, after epoch %d", c.path, len(p.Curve))
	return p, errors.Join(optimiser.write(modelScope, p.Weights), optimiser.write(adamScope, p.Adam))
}

// save replaces the file in one step, so that a run that is stopped never leaves half of one.
func (c checkpoint) save(optimiser *adam, p progress) (err error) {
	if c.path == "" {
		return nil
	}
	if p.Weights, err = optimiser.read(modelScope); err != nil {
		return err
	}
	if p.Adam, err = optimiser.read(adamScope); err != nil {
		return err
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return err
	}
	return atomicfile.Write(c.path, data.Bytes())
}

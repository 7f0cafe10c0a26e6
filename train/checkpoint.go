package train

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

	"github.com/google/renameio/v2"
)

// progress is all that a network's training needs to carry on after an epoch.
type progress struct {
	Weights, Adam, Best arrays
	Curve, HeldCurve    []float64
	Stale, Halvings     int
}

// A checkpoint is the file of one network on one data set. With no path it does nothing.
type checkpoint struct {
	path string
	warn func(...string)
}

// checkpointFor names the file by all that decides the training, so that no run resumes from another's.
func (e *engine) checkpointFor(s split, c Candidate, batchSize int) checkpoint {
	if e.Checkpoint == "" {
		return checkpoint{}
	}
	hash := sha256.New()
	fmt.Fprint(hash, c.Architecture, c.Theta, c.L2, batchSize, e.Seed, e.DType, s.coding, s.from.rows, s.from.class, s.from.values)
	for _, matrix := range s.matrices {
		_ = binary.Write(hash, binary.LittleEndian, matrix) // a hash takes any floats
	}
	return checkpoint{filepath.Join(e.Checkpoint, fmt.Sprintf("%.8x.checkpoint", hash.Sum(nil))), e.warn}
}

// resume restores the trainer, if there is a file.
func (c checkpoint) resume(trainer *stepper) (p progress, err error) {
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
	c.warn(fmt.Sprintf("resumed from %s, after epoch %d", c.path, len(p.Curve)))
	return p, errors.Join(trainer.write(modelScope, p.Weights), trainer.write(adamScope, p.Adam))
}

func (c checkpoint) save(trainer *stepper, p progress) (err error) {
	if c.path == "" {
		return nil
	}
	if p.Weights, err = trainer.read(modelScope); err != nil {
		return err
	}
	if p.Adam, err = trainer.read(adamScope); err != nil {
		return err
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return err
	}
	return renameio.WriteFile(c.path, data.Bytes(), 0o644)
}

package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/guard"
)

// Read reads a whole file. Its content decides the format, not its name.
func Read(path string, options Options) (*Set, error) {
	set, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	return set.Load()
}

// Open is Read, except that the matrices of an npy file in C order stay on disk, where they may outgrow memory.
// Subset and then Load fetch any of them. No file is held open.
func Open(path string, options Options) (*Set, error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	r := &reading{Options: options, set: &Set{Source: path}, budget: &budget{limit: float64(cmp.Or(options.MaxMemory, DefaultMaxMemory()))}}
	if err := withFile(path, r.readMatrices); err != nil {
		return nil, err
	}
	if r.set.Sessions != nil {
		r.set.SessionsKey = r.RecenterBy
	}
	if err := r.readSideFiles(); err != nil {
		return nil, err
	}
	if r.complex && 2*len(r.set.Channels) == r.set.Size {
		for _, name := range slices.Clone(r.set.Channels) {
			r.set.Channels = append(r.set.Channels, name+" (imaginary)")
		}
	}
	if err := r.set.Check(); err != nil {
		return nil, err
	}
	return r.set, r.dropChannels()
}

// A reading is one call of Open.
type reading struct {
	Options
	set     *Set
	budget  *budget
	complex bool
}

// withFile puts the path in front of any error, or panic, of read.
func withFile(path string, read func(file *io.SectionReader) error) (err error) {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a folder or a pipe; name a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	defer guard.Catch(&err)
	if info.Size() == 0 {
		return errors.New("the file is empty; export it again")
	}
	return read(io.NewSectionReader(file, 0, info.Size()))
}

func startsWith(file *io.SectionReader, magic string) bool {
	head := make([]byte, len(magic))
	count, _ := file.ReadAt(head, 0)
	return bytes.Equal(head[:count], []byte(magic))
}

func (r *reading) readMatrices(file *io.SectionReader) error {
	switch {
	case startsWith(file, npyMagic):
		return r.readNpy(file)
	case startsWith(file, "PK\x03\x04"), startsWith(file, "PK\x05\x06"):
		return r.readContainer(npzEntries(file, r.budget))
	case startsWith(file, "MATLAB 7.3"), startsWith(file, "\x89HDF"):
		return errors.New("this is a MATLAB v7.3 or HDF5 file; in MATLAB, load it and save it again with `save -v7`")
	case startsWith(file, "MATLAB 5"):
		return r.readContainer(matlabEntries(file, r.budget))
	case startsWith(file, "\x80"):
		return errors.New("this is a Python pickle, which is not read; " + saveAsArrays)
	}
	t, err := readTable(file, r.budget, true)
	if err != nil {
		return err
	}
	return r.readRows(t)
}

func (r *reading) dropChannels() error {
	s := r.set
	for _, name := range r.DropChannels {
		name = strings.TrimSpace(name)
		channel := slices.Index(s.Channels, name)
		if index, err := strconv.Atoi(name); channel < 0 && err == nil && index < s.Size {
			channel = index
		}
		if channel < 0 {
			return fmt.Errorf("%s has no channel %q to drop; give an index from 0 to %d, or one of the names %s", s.Source, name, s.Size-1, abbreviate(s.Channels))
		}
		s.Dropped = append(s.Dropped, channel)
		if r.complex {
			s.Dropped = append(s.Dropped, (channel+s.Size/2)%s.Size)
		}
	}
	return nil
}

func abbreviate(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%q and %d more", names[:shown], len(names)-shown)
	}
	return fmt.Sprintf("%q", names)
}

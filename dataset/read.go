package dataset

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/matlab"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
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
func Open(path string, options Options) (*Set, error) { return OpenAll([]string{path}, options) }

// OpenAll is Open for one file, or for several recordings, which it cuts into one set.
func OpenAll(paths []string, options Options) (*Set, error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	recordings, err := OpenRecordings(paths, options)
	switch {
	case err == nil:
		return Cut(recordings, options)
	case !errors.Is(err, ErrNotARecording):
		return nil, err
	case len(paths) > 1:
		return nil, fmt.Errorf("%w, and only recordings may be several; name one file, or a table that lists them in a column named file", err)
	}
	r := newReader(paths[0], options)
	if err := withFile(paths[0], r.read); err != nil {
		return nil, err
	}
	return r.set, nil
}

// A reading is one call of Open.
type reader struct {
	Options
	budget   *format.Budget
	set      *Set
	encoding encoding
	// sheets hold what is known about the rows. The first is the data's own, and any others come from side tables.
	metadata []*metadata
	// inherited is nil, or has what the data's folder says of the rows. Any side table goes before it.
	participantTable *metadata
}

func newReader(source string, o Options) *reader {
	return &reader{
		Options:  o,
		budget:   o.budget(),
		set:      &Set{Source: source, Missing: slices.Clone(o.Missing)},
		metadata: []*metadata{{source: source}},
	}
}

func (r *reader) read(file *io.SectionReader) error {
	if err := r.readData(file); err != nil {
		return err
	}
	return r.finish()
}

// finish gives the rows their identities, and the channels their names.
func (r *reader) finish() error {
	for _, step := range []func() error{r.assignRoles, r.readChannels, r.finishChannels, r.set.Check, r.filterTrials} {
		if err := step(); err != nil {
			return err
		}
	}
	r.set.warnOfTriggers()
	return nil
}

// withFile puts the path in front of any error, or panic, of read.
func withFile(path string, read func(file *io.SectionReader) error) (err error) {
	defer func() { err = aboutFile(path, err) }()
	defer message.Catch(&err)
	return format.WithFile(path, read)
}

// aboutFile makes a DataError of any error that is not one already.
func aboutFile(path string, err error) error {
	if _, named := err.(*DataError); named || err == nil { //nolint:errorlint // one that is wrapped names another file
		return err
	}
	return message.BadData(path, "%w", err)
}

// prefixed puts the name of a key or a row, if there is one, in front of an error, if there is one.
func prefixed(where string, err error) error {
	if err == nil || where == "" {
		return err
	}
	return fmt.Errorf("%s: %w", where, err)
}

// contents are a file as its format gives it. One of the fields is set.
type contents struct {
	npy       *io.SectionReader
	container *format.Container
	table     *table.Table
}

// holdsArrays holds for the binary formats that decode reads.
func holdsArrays(file *io.SectionReader) bool {
	return format.StartsWith(file, npy.Magic, matlab.Magic) || npy.IsZip(file)
}

// decode tells the formats apart. Text is split at spaces too, if bySpaces.
func decode(file *io.SectionReader, budget *format.Budget, bySpaces bool) (c contents, err error) {
	var container format.Container
	switch {
	case format.StartsWith(file, npy.Magic):
		c.npy = file
	case npy.IsZip(file):
		container, err = npy.Archive(file, budget)
		c.container = &container
	case format.StartsWith(file, matlab.Magic):
		container, err = matlab.Variables(file, budget)
		c.container = &container
	case format.StartsWith(file, "MATLAB 7.3", "\x89HDF"):
		err = errors.New("this is a MATLAB v7.3 or HDF5 file; in MATLAB, load it and save it again with `save -v7`")
	case format.StartsWith(file, "\xd0\xcf\x11\xe0"):
		err = errors.New("this is an Excel workbook or another Office file; save it as CSV")
	case format.StartsWith(file, "\x80"):
		err = errors.New("this is a Python pickle, which is not read; " + npy.SaveAsArrays)
	default:
		c.table, err = table.Read(file, budget, bySpaces)
	}
	return c, err
}

// readData fills in the matrices or trials, and the first sheet.
func (r *reader) readData(file *io.SectionReader) error {
	c, err := decode(file, r.budget, true)
	switch {
	case err != nil:
		return err
	case c.container != nil:
		return r.readContainer(*c.container)
	case c.table != nil:
		return r.readText(c.table)
	case r.XKey != "":
		return errNoKeys(option.XKey, r.XKey)
	}
	return r.readNpy(c.npy)
}

func errNoKeys(named option.Option, key string) error {
	return message.BadOption(named, key, "this file has no keys, which only npz and MATLAB files do")
}

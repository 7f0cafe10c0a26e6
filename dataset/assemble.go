package dataset

import (
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// Assemble is how the Python package hands over an array, which is read as one in a file would be. Its first axis counts the rows,
// unless the options say otherwise. Programs use Read, or fill in a Set.
//
// Deprecated: It takes an internal type, so only the command can call it. Use Read, or fill in a Set.
func Assemble(source string, data format.Array, channels []string, options Options) (_ *Set, err error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	defer func() { err = aboutFile(source, err) }()
	defer message.Catch(&err)
	r := newReading(source, options)
	if r.Axes == "" {
		r.Axes = axesOfRowsFirst(data.Dims)
	}
	if err := r.takeArray(data); err != nil {
		return nil, err
	}
	r.set.Channels = channels
	err = r.finish()
	return r.set, err
}

// axesOfRowsFirst settles the shapes that are doubtful only because there happen to be as many rows as channels, as in some fold.
func axesOfRowsFirst(dims []int) string {
	switch {
	case len(dims) < 3 || dims[0] != dims[1]:
		return ""
	case len(dims) == 3 && dims[1] == dims[2]:
		return "Nnn"
	case len(dims) == 3:
		return "Nct"
	case dims[2] == dims[3]:
		return "Nbnn"
	case dims[2] > max(dims[1], dims[3]):
		return "Nctb"
	}
	return ""
}

package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"
)

// Options say how to read a file. The zero value reads whatever explains itself.
// Each field is the command's flag of the same name.
type Options struct {
	// Labels, Groups and Channels name files, npy or text, that take the place of what the data holds.
	Labels, Groups, Channels string
	// XKey, YKey and GroupsKey choose arrays of an npz or MATLAB file. A struct's field is "struct.field".
	XKey, YKey, GroupsKey string
	// LabelColumn and GroupColumn choose a table's columns. Several regression targets are separated by commas.
	LabelColumn, GroupColumn string
	// RecenterBy is the key, column or file of the Sessions.
	RecenterBy string
	// Axes is "Nnn" or "nnN" for matrices, and "Nct" or "ctN" for trials of channels by time.
	Axes string
	// Layout is the order of a triangle: "upper" or "lower", by rows, or "nilearn".
	Layout string
	// UnitDiagonal says that the triangle leaves out a diagonal of ones.
	UnitDiagonal bool
	// Estimator makes covariances of trials. The default is SCM, or OAS when there are too few samples.
	Estimator Estimator
	// DropChannels lists channels to leave out, by name or by index from 0.
	DropChannels []string
	// MaxMemory bounds, in bytes, what a file may unpack to. 0 stands for DefaultMaxMemory.
	MaxMemory int64
}

// DefaultMaxMemory is three quarters of the machine's memory.
func DefaultMaxMemory() int64 { return int64(memory.TotalMemory() / 4 * 3) }

func (o *Options) normalise() error {
	o.Layout, o.Estimator = strings.ToLower(o.Layout), Estimator(strings.ToLower(string(o.Estimator)))
	switch {
	case !slices.Contains([]string{"", "Nnn", "nnN", "Nct", "ctN"}, o.Axes):
		return fmt.Errorf("--axes %s: choose Nnn or nnN for matrices, and Nct or ctN for trials; N counts them, and letter case matters", o.Axes)
	case !slices.Contains([]string{"", "upper", "lower", "nilearn"}, o.Layout):
		return fmt.Errorf("--layout %s: %s", o.Layout, layoutChoices)
	case o.UnitDiagonal && o.Layout == "":
		return fmt.Errorf("--unit-diagonal is for triangles: %s", layoutChoices)
	}
	return o.Estimator.check()
}

// A budget is the memory that reading one data set may still take.
type budget struct{ limit, spent float64 }

// spend is called before bytes are allocated. They are a float because a header's claim may overflow any integer.
func (b *budget) spend(bytes float64) error {
	if b.spent += bytes; b.spent > b.limit {
		return fmt.Errorf("it needs at least %s in memory, past the limit of %s; raise --max-memory, or save the matrices as a C-ordered npy, which is read in pieces",
			humanize.SIWithDigits(b.spent, 1, "B"), humanize.SIWithDigits(b.limit, 1, "B"))
	}
	return nil
}

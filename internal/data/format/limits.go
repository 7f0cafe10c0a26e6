package format

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// MaxInflation is the greatest compression ratio that deflate can reach. A header that claims more is damaged.
const MaxInflation = 1032

// ErrTruncated is the error for a file that does not hold what its own headers say.
var ErrTruncated = errors.New("the file is truncated or damaged; copy or export it again")

// A Budget is the memory that reading one data set may take. Bytes are floats because a header's claim may overflow any integer.
type Budget struct{ Limit, Spent float64 }

// Spend reserves bytes, or fails if that passes the limit. It is called before the bytes are allocated.
func (b *Budget) Spend(bytes float64) error {
	b.Spent += bytes
	if b.Spent <= b.Limit {
		return nil
	}
	return fmt.Errorf("it needs at least %s in memory, past the limit of %s; raise %s, or save the matrices as a C-ordered npy, "+
		"which is read in pieces", humanize.SIWithDigits(b.Spent, 1, "B"), humanize.SIWithDigits(b.Limit, 1, "B"), option.MaxMemory)
}

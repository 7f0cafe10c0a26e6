package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// A source gives conditioned matrices, from memory or from disk.
type source struct {
	examples
	coding
	n    int
	rows []int // that may be trained on
	read func(rows []int) ([][]float64, error)
}

func (v *view) source() source {
	return source{v.examples, v.coding, v.n, lists.Range(0, v.fitted), func(rows []int) ([][]float64, error) { return lists.Pick(v.matrices, rows), nil }}
}

// diskSource conditions each batch as it is read, and keeps none.
func diskSource(x examples, c models.Conditioning, labels coding, rows []int) source {
	return source{x, labels, len(c.Kept), rows, func(rows []int) ([][]float64, error) {
		piece, err := x.Subset(rows).Load()
		if err != nil {
			return nil, err
		}
		matrices := make([][]float64, len(rows))
		for i, matrix := range piece.Matrices {
			matrices[i] = c.Apply(matrix)
		}
		return matrices, nil
	}}
}

// batchSize is the user's, or the usual one within what the rows and the memory allow.
func (e *engine) batchSize(from source, usual int) int {
	return min(cmp.Or(e.BatchSize, min(usual, max(2, e.capacity/2))), len(from.rows))
}

// eachBatch shuffles the rows for an epoch and passes full batches of matrices, targets and weights, reading one ahead.
// The order depends on the seed and the epoch alone, so a resumed run repeats it.
func (e *engine) eachBatch(ctx context.Context, from source, size, epoch int, use func(data []device.Input) error) error {
	order := lists.Pick(from.rows, rand.New(rand.NewPCG(e.Seed, uint64(epoch)+1)).Perm(len(from.rows)))
	ready := make(chan []device.Input, 1)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(ready)
		defer guard.Catch(&err)
		for rows := range slices.Chunk(order[:len(order)/size*size], size) {
			slices.Sort(rows)
			matrices, err := from.read(rows)
			if err != nil {
				return err
			}
			targets, weights := from.labels(from.examples, rows, e.evenly(size))
			select {
			case ready <- []device.Input{device.Split(device.Stack(matrices, e.evenly(size), from.n)), device.Split(targets), device.Split(weights)}:
			case <-running.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() (err error) {
		defer guard.Catch(&err)
		for data := range ready {
			if err := use(data); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

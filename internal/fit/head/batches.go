package head

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// Batches says how to train in mini-batches.
type Batches struct {
	// Rows may be on disk, and more than the problem's own.
	Rows *dataset.Set
	// Prepare takes a loaded batch through the stages. It is nil if the rows have been through them.
	Prepare func(*dataset.Set) (*dataset.Set, error)

	Size, Epochs int // chosen when 0
	Seed         uint64
	// Checkpoint is the folder in which a network saves its progress, if any.
	Checkpoint string

	// inputs returns what the model takes of a batch, padded to a number of rows.
	inputs func(rows *dataset.Set, padTo int) []device.Input
}

// sized returns the settings with the batch size chosen: the user's, or else the usual one within the memory's
// capacity. It never exceeds the number of rows.
func (b Batches) sized(usual, capacity int) Batches {
	b.Size = min(cmp.Or(b.Size, min(usual, max(2, capacity/2))), b.Rows.Len())
	return b
}

func (b Batches) perEpoch() int { return b.Rows.Len() / b.Size }

// each shuffles the rows for an epoch, and calls use with each full batch: its inputs, its targets and its rows'
// weights. It reads one batch ahead. The order depends on the seed and the epoch alone, so a resumed run repeats it.
func (b Batches) each(env device.Env, c coding, epoch int, use func(data []device.Input) error) error {
	order := rand.New(rand.NewPCG(b.Seed, uint64(epoch)+1)).Perm(b.Rows.Len())
	ready := make(chan []device.Input, 1)
	group, running := errgroup.WithContext(env)
	message.Go(group, func() error {
		defer close(ready)
		for rows := range slices.Chunk(order[:b.perEpoch()*b.Size], b.Size) {
			batch, err := b.read(rows)
			if err != nil {
				return err
			}
			size := (b.Size + env.Devices - 1) / env.Devices * env.Devices // so that every device gets as many rows
			targets, weights := c.labels(batch, size)
			data := append(b.inputs(batch, size), targets, weights)
			select {
			case ready <- data:
			case <-running.Done():
				return env.Err()
			}
		}
		return nil
	})
	message.Go(group, func() error {
		for data := range ready {
			if err := use(data); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// read loads some rows, in the order in which they are stored, and takes them through the stages.
func (b Batches) read(rows []int) (*dataset.Set, error) {
	slices.Sort(rows)
	batch, err := b.Rows.Subset(rows).Load()
	if err != nil || b.Prepare == nil {
		return batch, err
	}
	return b.Prepare(batch)
}

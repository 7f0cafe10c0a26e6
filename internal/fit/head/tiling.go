package head

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// A tiling lays rows out in tiles of one height, each of which belongs to one group. One batched product then
// multiplies every row by its own group's weights.
type tiling struct {
	height int
	owners []float64 // of each tile
	slots  []int     // of each row
}

// tilingOf gives each group one tile if the groups are of about one size, and otherwise cuts them so that little is
// padding.
func tilingOf(groups [][]int, rows int) tiling {
	t := tiling{height: largest(groups), slots: make([]int, rows)}
	if 2*t.height*len(groups) > 3*rows {
		t.height = 1 + rows/len(groups)/2
	}
	t.height = device.Rounded(t.height)
	for owner, group := range groups {
		for tile := range slices.Chunk(group, t.height) {
			for i, row := range tile {
				t.slots[row] = len(t.owners)*t.height + i
			}
			t.owners = append(t.owners, float64(owner))
		}
	}
	if len(t.owners) > len(groups) { // The tiles that are added have no rows.
		t.owners = append(t.owners, make([]float64, device.Rounded(len(t.owners))-len(t.owners))...)
	}
	return t
}

func largest[T any](groups [][]T) int {
	return slices.Max(lists.Map(groups, func(rows []T) int { return len(rows) }))
}

// lay returns the rows in their tiles, with zeros between them.
func (t tiling) lay(rows device.Padded) device.Padded {
	laid := make([][]float64, len(t.owners)*t.height)
	for row, values := range rows.Rows {
		laid[t.slots[row]] = values
	}
	return device.PaddedTo(len(laid), laid, rows.Dims[1:]...)
}

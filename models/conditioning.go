package models

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// Conditioning is what is done to every matrix before the first layer, as fitted to the training set:
// keep some channels, scale each to unit mean power, and shrink toward the identity if any matrix was singular.
type Conditioning struct {
	Size     int      `json:"size"`               // of the input
	Channels []string `json:"channels,omitempty"` // of the input
	Kept     []int    `json:"kept"`
	// Scale has a factor for each kept channel: entry (i, j) is multiplied by Scale[i]·Scale[j].
	Scale []float64 `json:"scale"`
	// Shrinkage is ρ in (1 − ρ) X + ρ tr(X)/n I.
	Shrinkage float64 `json:"shrinkage"`
	// Rank is the lowest in the training set, and Power the least, median and greatest tr(X)/n after scaling.
	// Prediction warns of data that departs from them.
	Rank  int        `json:"rank"`
	Power [3]float64 `json:"power"`
}

// Apply returns the conditioned form of a Size×Size matrix, both by rows.
func (c Conditioning) Apply(matrix []float64) []float64 {
	n := len(c.Kept)
	x := make([]float64, n*n)
	for i, row := range c.Kept {
		factor := (1 - c.Shrinkage) * c.Scale[i]
		for j, column := range c.Kept {
			x[i*n+j] = matrix[row*c.Size+column] * factor * c.Scale[j]
		}
	}
	added := c.Shrinkage * c.power(matrix)
	for i := range n {
		x[i*n+i] += added
	}
	return x
}

// power is tr(X)/n after scaling, which shrinkage leaves as it is.
func (c Conditioning) power(matrix []float64) (mean float64) {
	for i, channel := range c.Kept {
		mean += matrix[channel*(c.Size+1)] * c.Scale[i] * c.Scale[i]
	}
	return mean / float64(len(c.Kept))
}

func (c Conditioning) withShrinkage(shrinkage float64) Conditioning {
	c.Shrinkage = shrinkage
	return c
}

// unchanged is the conditioning that only leaves out the dropped channels.
func unchanged(size int, dropped []int) Conditioning {
	c := Conditioning{Size: size}
	for channel := range size {
		if !slices.Contains(dropped, channel) {
			c.Kept, c.Scale = append(c.Kept, channel), append(c.Scale, 1)
		}
	}
	c.Rank = len(c.Kept)
	return c
}

func (c Conditioning) check() error {
	outside := func(channel int) bool { return channel < 0 || channel >= c.Size }
	unusable := func(scale float64) bool { return !(scale > 0) || math.IsInf(scale, 0) }
	if c.Size > dataset.MaxSize || len(c.Kept) == 0 || len(c.Kept) > c.Size || len(c.Scale) != len(c.Kept) || c.Channels != nil && len(c.Channels) != c.Size ||
		slices.ContainsFunc(c.Kept, outside) || slices.ContainsFunc(c.Scale, unusable) || c.Shrinkage < 0 || c.Shrinkage >= 1 {
		return errors.New("the conditioning does not fit its channels")
	}
	return nil
}

// alignedTo finds the kept channels in a set: by name where both have names, and otherwise by position.
func (c Conditioning) alignedTo(set *dataset.Set) (Conditioning, error) {
	switch {
	case c.Channels != nil && set.Channels != nil && !slices.Equal(c.Channels, set.Channels):
		names := make([]string, len(c.Kept))
		for i, channel := range c.Kept {
			names[i] = c.Channels[channel]
		}
		var err error
		if c.Kept, err = set.Positions(names); err != nil {
			return c, fmt.Errorf("%s (%d×%[2]d) does not fit the model (%d×%[3]d): %w", set.Name(), set.Size, c.Size, err)
		}
	case set.Size != c.Size:
		left := unchanged(set.Size, set.Dropped).Kept
		if len(left) != c.Size {
			return c, fmt.Errorf("%s has %d×%[2]d matrices, but the model takes %d×%[3]d; give it the channels that it was trained on", set.Name(), set.Size, c.Size)
		}
		c.Kept = slices.Clone(c.Kept)
		for i, channel := range c.Kept {
			c.Kept[i] = left[channel]
		}
	}
	for _, channel := range set.Dropped {
		if slices.Contains(c.Kept, channel) {
			return c, fmt.Errorf("%s: the model needs %s; to drop it, train again with --drop-channels", set.Name(), set.ChannelName(channel))
		}
	}
	c.Size = set.Size
	return c, nil
}

package dataset

// This file restores connectivity matrices that were not saved as whole covariances or correlations.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

// A repair restores a matrix that was saved with one triangle empty, without its diagonal, or as Fisher z values.
type repair struct {
	filled                string // the triangle to mirror: "upper", "lower" or neither
	unitDiagonal, fisherZ bool
}

// apply repairs a matrix in place. im is its imaginary part, or nil.
func (m repair) apply(re, im []float64) {
	if m.filled != "" {
		linalg.Mirror(re, m.filled == LayoutUpper, 1)
		linalg.Mirror(im, m.filled == LayoutUpper, -1)
	}
	switch {
	case m.fisherZ:
		linalg.UndoFisherZ(re)
	case m.unitDiagonal:
		linalg.SetUnitDiagonal(re)
	}
}

func (m repair) describe(s *Set) {
	if m.filled != "" {
		s.note("the %s triangle of each matrix is mirrored", m.filled)
	}
	switch {
	case m.fisherZ:
		s.note("Fisher z values are turned into correlations")
	case m.unitDiagonal:
		s.note("the diagonal is set to ones")
	}
}

// repairFor returns the repair that the options ask for, or an error if it does not suit the first matrices of the
// array.
func (o Options) repairFor(f encoding, a format.Array) (repair, error) {
	m := repair{unitDiagonal: o.UnitDiagonal, fisherZ: o.FisherZ}
	if f.triangle == nil {
		m.filled = o.Layout
	}
	if f.samples == 0 {
		return m, m.check(f.rawSample(a))
	}
	if m != (repair{}) {
		return m, fmt.Errorf("it holds trials, but %s, %s and %s are for matrices", option.Layout, option.UnitDiagonal, option.FisherZ)
	}
	return m, nil
}

// rawSample returns the real parts of the first matrices, before any repair.
func (f encoding) rawSample(a format.Array) (sample [][]float64) {
	a.Imag = nil
	if f.axes != "" {
		return f.axes.sample(a)
	}
	for block := range slices.Chunk(a.Real[:min(len(a.Real), sampleItems*f.blockLength())], f.blockLength()) {
		if f.triangle != nil {
			block = f.triangle.fill(block, f.n, 1)
		}
		sample = append(sample, block)
	}
	return sample
}

// check returns an error if most of the sample needs another repair than m, or would be spoilt by it.
func (m repair) check(sample [][]float64) error {
	most := func(holds func([]float64) bool) bool { return 2*lists.Count(sample, holds) > len(sample) }
	halfEmpty := func(x []float64) bool { return linalg.Side(x) > 2 && linalg.FilledTriangle(x) != "" }
	hasVariances := func(x []float64) bool { return !linalg.HasNoVariances(x, m.fisherZ) }
	switch {
	case m.filled == LayoutNilearn:
		return message.BadOption(option.Layout, m.filled, "that is for triangles in rows, and these matrices are square")
	case most(func(x []float64) bool { return halfEmpty(x) && linalg.FilledTriangle(x) != m.filled }):
		first := slices.IndexFunc(sample, halfEmpty)
		return errors.New("the matrices are not symmetric. Of the first, " + linalg.Recognise(sample[first]))
	case m.unitDiagonal && !m.fisherZ && most(linalg.LooksLikeFisherZ):
		return fmt.Errorf("the entries are no correlations, and look like Fisher z values: give %s, which also sets the diagonal",
			option.FisherZ)
	case m.fisherZ && most(hasVariances):
		return message.BadOption(option.FisherZ, nil, "the diagonal is not that of transformed correlations; if these are triangles "+
			"that leave it out, give %s too", option.UnitDiagonal)
	case m.unitDiagonal && most(hasVariances):
		return message.BadOption(option.UnitDiagonal, nil, "the diagonal holds variances, which ones cannot stand in for")
	}
	return nil
}

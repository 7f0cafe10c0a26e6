package head

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// A span stands in for vectors Z that are far longer than they are many. The best weights lie in the span of the training rows,
// so fitting on the short rows of L, where Z Zᵀ = L Lᵀ, is the same problem. A row of L depends on no later row of Z,
// so the held-out rows, which come last, change nothing.
type span struct {
	training [][]float64
	factor   *mat.TriDense
}

// spanOf takes vectors, of which the first so many are trained on. It is nil if their Gram matrix has no factor.
func spanOf(vectors [][]float64, trained int) *span {
	const jitter = 1e4 * 0x1p-52 // Centred rows are dependent, and so are repeated ones.
	gram := dense.Gram(dense.Stack[float64](vectors))
	for i := range vectors {
		gram.Row(i)[i] += jitter * (1 + gram.Row(i)[i])
	}
	factor := matrix.Cholesky(gram.Data)
	if factor == nil {
		return nil
	}
	return &span{training: vectors[:trained], factor: mat.NewTriDense(len(vectors), mat.Lower, factor)}
}

// short is what the layer is fitted on: a row for each vector, padded to a width.
type short struct {
	rows  [][]float64
	width int
	span  *span // nil if the rows are the vectors themselves
}

// spanSize is the rows of the Gram matrix for vectors of a length, or 0 if they are best fitted as they are.
func (p *Problem) spanSize(length int) int {
	const mostRows = 1000 // beyond which the factor costs more than it saves
	size := max(64, device.Rounded(p.Capacity))
	longest := 3 * size / 2
	if p.Width > 0 { // whose purpose is to compile few graphs
		longest = size
	}
	if length <= longest || p.Capacity > mostRows {
		return 0
	}
	return size
}

// shortWidth is that of the rows that stand for vectors of a length.
func (p *Problem) shortWidth(length int) int {
	return layerWidth(cmp.Or(p.spanSize(length), max(length, p.Width)))
}

// shortened returns the rows of the vectors' span, where those are much the shorter.
func (f *features) shortened() short {
	if f.short != nil {
		return *f.short
	}
	f.short = &short{rows: f.vectors, width: layerWidth(max(len(f.centre), f.Width))}
	if size := f.spanSize(len(f.centre)); size > 0 {
		if s := spanOf(f.vectors, f.Train.Len()); s != nil {
			f.short = &short{s.rows(), layerWidth(size), s}
		}
	}
	return *f.short
}

// layerWidth rounds a length up to a triangular number, as the layer takes no other.
func layerWidth(length int) int {
	n := int(math.Sqrt(float64(2 * length)))
	if ops.Triangle(n) < length {
		n++
	}
	return ops.Triangle(n)
}

// expand takes weights on what shortened returned to weights on the vectors.
func (f *features) expand(s *span, w device.Array) device.Array {
	return padded(s.expand(w).Rows(), w.Dims[0], len(f.centre))
}

// rows returns each vector's coordinates along the training rows.
func (s *span) rows() [][]float64 {
	raw := s.factor.RawTriangular()
	rows := make([][]float64, raw.N)
	for i := range rows {
		rows[i] = raw.Data[i*raw.Stride:][:min(i+1, len(s.training))]
	}
	return rows
}

// expand takes weights on the short rows to weights on the vectors: W = w L⁻¹ Z. The nil span leaves them as they are.
func (s *span) expand(w device.Array) device.Array {
	if s == nil {
		return w
	}
	outputs, trained := w.Dims[0], len(s.training)
	short := mat.NewDense(outputs, w.Dims[1], w.Data).Slice(0, outputs, 0, trained)
	var mix mat.Dense
	_ = s.factor.SliceTri(0, trained).(*mat.TriDense).SolveTo(&mix, true, short.T()) // its error only warns of a large condition number
	raw := mix.RawMatrix()
	full := dense.Product(dense.Of(raw.Data, trained, outputs).T(), dense.Stack[float64](s.training))
	return device.Of(full.Data, outputs, full.Columns)
}

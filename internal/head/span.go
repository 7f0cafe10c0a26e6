package head

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
)

// A span stands in for vectors Z that are far longer than they are many. The best weights lie in the span of the training rows,
// so fitting on the short rows of L, where Z Zᵀ = L Lᵀ, is the same problem. A row of L depends on no later row of Z,
// so the held-out rows, which come last, change nothing.
type span struct {
	training [][]float64
	factor   *mat.TriDense
}

// spanOf takes the Gram matrix of vectors, of which the first so many are trained on. It is nil if that has no factor.
func spanOf(gram *mat.SymDense, vectors [][]float64, trained int, epsilon float64) *span {
	for i := range vectors { // centred rows are dependent, and so are repeated ones
		gram.SetSym(i, i, gram.At(i, i)+1e4*epsilon*(1+gram.At(i, i)))
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(gram) {
		return nil
	}
	s := &span{training: vectors[:trained], factor: &mat.TriDense{}}
	cholesky.LTo(s.factor)
	return s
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
	size := riemann.GramSize(p.Capacity)
	longest := 3 * size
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
func (f *features) shortened(env job.Env) (short, error) {
	whole, size := short{rows: f.vectors, width: layerWidth(max(len(f.centre), f.Width))}, f.spanSize(len(f.centre))
	if size == 0 {
		return whole, nil
	}
	gram, err := riemann.Gram(env, f.vectors, size)
	if err != nil {
		return whole, err
	}
	filled := mat.NewSymDense(size, gram.Data).SliceSym(0, len(f.vectors)).(*mat.SymDense)
	s := spanOf(filled, f.vectors, f.Train.Len(), ops.Epsilon(env.DType))
	if s == nil {
		return whole, nil
	}
	return short{s.rows(), layerWidth(size), s}, nil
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
	full := device.Zeros(outputs, len(s.training[0]))
	for k, row := range full.Rows() {
		copy(row, matrix.Combine(s.training, mat.Col(nil, k, &mix)))
	}
	return full
}

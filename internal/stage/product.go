package stage

import (
	"errors"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A Product is the tangent space of a product of manifolds. It takes the matrices that a Joined stage leaves, whitens each by a
// reference, and joins their tangent vectors into one. A reference is a log-Euclidean mean, which takes one pass to find.
type Product struct {
	manifold.Geometry
	// Sizes has the side of each matrix, and Scales what its vector is multiplied by.
	Sizes  []int     `json:"sizes"`
	Scales []float64 `json:"scales"`
	// LogMeans are (references, features): the vectors of the references' logarithms. There is one, or one for each known group.
	LogMeans device.Array `json:"-"`
	// LogCentre is the same for the point that the references are moved to. Without it, that is the identity.
	LogCentre device.Array `json:"-"`

	frames sync.Map // a reference's place → the frame of each matrix
}

func init() { register(func() Stage { return &Product{} }) }

// A reference is the mean of so many rows. One that all share need only lie among them, while the error of a group's own would shift
// all its vectors.
const enoughForAll, enoughForAGroup = 32, 128

// RowsForMeans picks the rows that the references need: some of each recording if they are to recentre, and otherwise some of all.
// Fewer do where each group has an intercept of its own, which takes up such a shift.
func RowsForMeans(rows *dataset.Set, recentred, isShiftHarmless bool) []int {
	parts := [][]int{lists.Range(0, rows.Len())}
	if recentred {
		parts = lists.Partition(Recordings(rows))
	}
	return slices.Sorted(slices.Values(slices.Concat(lists.Map(parts, func(own []int) []int {
		return lists.Pick(own, lists.Sample(len(own), lists.Either(recentred && !isShiftHarmless, enoughForAGroup, enoughForAll), 0))
	})...)))
}

func newProduct(g manifold.Geometry, sizes []int) *Product {
	return &Product{Geometry: g, Sizes: sizes, Scales: slices.Repeat([]float64{1}, len(sizes))}
}

// FitProduct finds one reference for all rows. A flat metric's vectors are not whitened by it, but calibration needs to know it.
func FitProduct(env job.Env, g manifold.Geometry, sizes []int, training *dataset.Set) (*Product, error) {
	p := newProduct(g, sizes)
	logs, err := p.logs(env, training.Matrices)
	if err != nil {
		return nil, err
	}
	if p.LogMeans = device.Of(matrix.Average(logs), 1, len(logs[0])); g.Metric != manifold.AIM && g.Metric != manifold.BWM {
		p.LogCentre = p.LogMeans
	}
	return p, nil
}

// SuitsFloat32 holds if every reference does.
func (p *Product) SuitsFloat32() bool {
	return !slices.ContainsFunc(p.LogMeans.Rows(), func(logMean []float64) bool {
		return slices.ContainsFunc(p.Spans(), func(span [2]int) bool {
			return !riemann.SuitsFloat32(matrix.Unvech(logMean[span[0]:span[1]]), true)
		})
	})
}

// Name implements Stage.
func (*Product) Name() string { return "product" }

// Arrays implements WithArrays.
func (p *Product) Arrays() map[string]*device.Array {
	return map[string]*device.Array{"log_means": &p.LogMeans, "log_centre": &p.LogCentre}
}

// Spans says where each matrix's vector lies in a row's.
func (p *Product) Spans() (spans [][2]int) {
	end := 0
	for _, n := range p.Sizes {
		spans, end = append(spans, [2]int{end, end + ops.Triangle(n)}), end+ops.Triangle(n)
	}
	return spans
}

func (p *Product) features() int { return p.Spans()[len(p.Sizes)-1][1] }

// Size implements Stage.
func (p *Product) Size(entries int) (int, error) { return p.sizeFor(entries, 1) }

func (p *Product) sizeFor(entries, references int) (int, error) {
	switch {
	case len(p.Sizes) == 0 || slices.Min(p.Sizes) < 1 || slices.Max(p.Sizes) > dataset.MaxSize || entriesOf(p.Sizes) != entries,
		len(p.Scales) != len(p.Sizes) || !slices.Equal(p.LogMeans.Dims, []int{references, p.features()}),
		p.LogCentre.Data != nil && !slices.Equal(p.LogCentre.Dims, []int{1, p.features()}):
		return 0, errors.New("the references do not fit their matrices")
	}
	return p.features(), p.Check(slices.Max(p.Sizes))
}

// Transform implements Stage.
func (p *Product) Transform(env job.Env, rows *dataset.Set, _ *Findings) (*dataset.Set, error) {
	return p.transformAt(env, rows, make([]int, rows.Len()))
}

// transformAt takes the place of each row's reference.
func (p *Product) transformAt(env job.Env, rows *dataset.Set, places []int) (*dataset.Set, error) {
	var all []sharers
	for _, own := range lists.Partition(places) {
		frames, err := p.framesAt(env, places[own[0]])
		if err != nil {
			return nil, err
		}
		all = append(all, sharers{own, frames})
	}
	vectors, err := p.tangents(env, p.Geometry, rows.Matrices, all)
	if err != nil {
		return nil, err
	}
	p.scale(vectors, p.Scales)
	return withMatrices(rows, vectors, p.features()), nil
}

func (p *Product) scale(vectors [][]float64, factors []float64) {
	for block, span := range p.Spans() {
		for i := 0; i < len(vectors) && factors[block] != 1; i++ {
			floats.Scale(factors[block], vectors[i][span[0]:span[1]])
		}
	}
}

// Rescale multiplies each matrix's part of some vectors, and of all that the stage will give, by a factor. It ends the fitting.
func (p *Product) Rescale(vectors [][]float64, factors []float64) {
	p.scale(vectors, factors)
	floats.Mul(p.Scales, factors)
}

// Beside returns the stage for this one's matrices followed by another's. Both must have been fitted to the same rows.
func (p *Product) Beside(other *Product) *Product {
	joined := &Product{
		Geometry: p.Geometry, Sizes: slices.Concat(p.Sizes, other.Sizes), Scales: slices.Concat(p.Scales, other.Scales),
		LogMeans: device.Beside(p.LogMeans, other.LogMeans),
	}
	if p.LogCentre.Data != nil {
		joined.LogCentre = device.Beside(p.LogCentre, other.LogCentre)
	}
	return joined
}

func (p *Product) framesAt(env job.Env, place int) ([][]float64, error) {
	if frames, known := p.frames.Load(place); known {
		return frames.([][]float64), nil
	}
	frames, err := p.framesOf(env, p.LogMeans.Row(place))
	if err == nil {
		p.frames.Store(place, frames)
	}
	return frames, err
}

// framesOf returns G^-½ H^½ for each matrix, where G is its reference and H its centre.
func (p *Product) framesOf(env job.Env, logMean []float64) (frames [][]float64, err error) {
	for _, span := range p.Spans() {
		power := func(logs []float64, exponent float64) ([]float64, error) {
			x := matrix.Unvech(logs[span[0]:span[1]])
			return riemann.Exp.Of(env, floats.ScaleTo(x, exponent, x))
		}
		frame, err := power(logMean, -0.5)
		if err != nil {
			return nil, err
		}
		if p.LogCentre.Data != nil {
			root, err := power(p.LogCentre.Data, 0.5)
			if err != nil {
				return nil, err
			}
			frame = matrix.Product(frame, root)
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

// Build implements Graphical.
func (p *Product) Build(env job.Env, in Nodes, _ person.ID) (Nodes, error) {
	return p.buildAt(env, in, 0)
}

func (p *Product) buildAt(env job.Env, in Nodes, place int) (Nodes, error) {
	frames, err := p.framesAt(env, place)
	if err != nil {
		return in, err
	}
	return Nodes{Matrices: ops.Join(lists.Map(lists.Range(0, len(frames)), func(block int) *graph.Node {
		x := in.Blocks[block]
		return graph.MulScalar(riemann.TangentAfter(p.Geometry, x, graph.ConstAs(x, riemann.Square(frames[block]).Rows())), p.Scales[block])
	}), 1)}, nil
}

package plan

import (
	"cmp"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// Which heads and penalties a request leaves open.

// FixedL2 is the penalty wherever it is not searched: in networks, and while a reference is learned.
func (r Request) FixedL2() float64 {
	if r.L2 != nil {
		return *r.L2
	}
	return lists.Either(r.IsNetwork(), networkPenalty, usualPenalty)
}

// Penalties are those that a search starts with.
func (r Request) Penalties() []float64 {
	if r.L2 != nil {
		return []float64{*r.L2}
	}
	return firstPenalties
}

// PenaltiesAround lists a penalty between its neighbours, if it is searched.
func (r Request) PenaltiesAround(l2 float64) []float64 {
	if r.L2 != nil {
		return []float64{l2}
	}
	at := slices.Index(allPenalties, l2)
	return allPenalties[max(at-1, 0):min(at+2, len(allPenalties))]
}

// PenaltiesDownTo lists a penalty after the next larger one, if it is searched.
func (r Request) PenaltiesDownTo(l2 float64) []float64 {
	return lists.Keep(r.PenaltiesAround(l2), func(other float64) bool { return other >= l2 })
}

// IsLarge holds if the penalty is searched, and each step of a fit after an embedding takes long.
func (p Plan) IsLarge(e stage.Embedding) bool {
	return p.L2 == nil && p.SearchesOnFolds() && int64(p.facts.Rows)*int64(p.facts.Outputs)*int64(ops.Triangle(p.SizeOf(e))) > largeFit
}

// PenaltiesBeyond lists the next two for a winner at the edge of those that were tried.
func (r Request) PenaltiesBeyond(winner float64, tried []float64) []float64 {
	switch at := slices.Index(allPenalties, winner); {
	case r.L2 != nil:
	case winner == slices.Max(tried):
		return allPenalties[max(at-2, 0):at]
	case winner == slices.Min(tried):
		return allPenalties[at+1 : min(at+3, len(allPenalties))]
	}
	return nil
}

// RidgePenalties are those that each member is tried at, against the summed loss of that many rows. Personal heads add to the Gram
// matrix, and the penalties keep pace.
func (r Request) RidgePenalties(rows int, gamma float64) []float64 {
	if r.L2 != nil {
		const least = 1e-6 // Without any, a Gram matrix may be singular.
		return []float64{max(*r.L2*float64(rows), least)}
	}
	return lists.Map(ridgePenalties, func(penalty float64) float64 { return penalty * (1 + gamma) })
}

// metrics has the safest first.
func (r Request) metrics() []manifold.Metric {
	switch {
	case r.Metric != "":
		return []manifold.Metric{r.Metric}
	case r.Model == head.MDM:
		return []manifold.Metric{manifold.AIM}
	case r.Model == head.SPDNet, r.Model == head.TSMNet:
		return []manifold.Metric{manifold.LEM, manifold.AIM}
	case r.Alpha != 1 || r.Beta != 0:
		return []manifold.Metric{manifold.LEM, manifold.AIM, manifold.PEM}
	}
	return []manifold.Metric{manifold.LEM, manifold.AIM, manifold.LCM, manifold.PEM}
}

func (r Request) hasTheta(metric manifold.Metric) bool {
	return metric == manifold.PEM || metric == manifold.BWM || r.Model == head.PerClass && metric != manifold.LEM
}

func (r Request) geometries() (all []manifold.Geometry) {
	for _, metric := range r.metrics() {
		g := manifold.NewGeometry(metric)
		g.Alpha, g.Beta = r.Alpha, r.Beta
		thetas := []float64{g.Theta}
		switch {
		case r.hasTheta(metric) && r.Theta != nil:
			thetas = []float64{*r.Theta}
		case metric == manifold.PEM && r.Searches():
			thetas = []float64{0.25, 0.5}
		}
		for _, theta := range thetas {
			g.Theta = theta
			all = append(all, g)
		}
	}
	return all
}

// JoinedGeometry is that of all the members: AIM, unless another metric is asked for.
func (r Request) JoinedGeometry() manifold.Geometry {
	r.Metric = cmp.Or(r.Metric, manifold.AIM)
	return r.geometries()[0]
}

// Heads lists those to try on that many n×n matrices, each at the fixed penalty.
func (r Request) Heads(n, rows int) (all []head.Choice, err error) {
	for _, g := range r.geometries() {
		c := head.Choice{L2: r.FixedL2(), LearnedReference: r.IsNetwork()}
		c.Architecture = head.Architecture{Kind: r.Model, Geometry: g, Dims: slices.Clone(r.Dims), BatchNorm: r.BatchNorm}
		if r.Model == head.SPDNet && len(c.Dims) == 0 {
			c.Dims = []int{min(n, max(16, n/2))}
		}
		if r.Model == head.TSMNet { // Its BiMap takes the filters' covariance, and not the channels'.
			n = head.TSMNetFilters
		}
		if err := c.Check(n); err != nil {
			return nil, err
		}
		learned := c
		learned.LearnedReference = true
		switch mayLearn := r.Model == head.RMLR && head.Curved(g.Metric) && !r.FixedReference; {
		case mayLearn && !r.Searches():
			all = append(all, learned)
		case mayLearn && rows >= rowsToAFeature*ops.Triangle(n):
			all = append(all, c, learned)
		default:
			all = append(all, c)
		}
	}
	return all, nil
}

// HeadsAfter lists those to try on that many rows after an embedding. Personal heads learn no reference. Nor do those of a trial's
// other matrices, which are large; for them LCM, which seldom wins, is not searched either.
func (p Plan) HeadsAfter(e stage.Embedding, rows int, personal bool) ([]head.Choice, error) {
	request, size, isPlain := p.Request, p.SizeOf(e), e.Kind == stage.Plain
	request.FixedReference = p.FixedReference || personal || !isPlain
	heads, err := request.Heads(size, rows)
	if isPlain || len(heads) < 2 {
		return heads, err
	}
	isLarge := size/max(1, e.Bands) > largestForAIM
	return lists.Keep(heads, func(c head.Choice) bool { return c.Metric != manifold.LCM && (c.Metric != manifold.AIM || !isLarge) }), nil
}

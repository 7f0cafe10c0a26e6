package train

// Which candidates the options leave open.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// searches holds when there are candidates to compare.
func (o Options) searches() bool {
	return o.Model == models.RMLR && (o.Metric == "" || o.L2 == nil) || o.isNetwork() && o.Metric == ""
}

// searchesRMLR holds when the search runs on folds, as a network's does not.
func (o Options) searchesRMLR() bool { return o.Model == models.RMLR && o.searches() }

// fixedL2 is the penalty wherever it is not searched: in networks, and while a reference is learned.
func (o Options) fixedL2() float64 {
	switch {
	case o.L2 != nil:
		return *o.L2
	case o.isNetwork():
		return 1e-4
	}
	return 1e-3
}

// allPenalties fall, so that each fit starts near its optimum. Beyond them a model is constant, or a fit does not converge.
var allPenalties = []float64{10, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7}

// penalties are those that a search starts with.
func (o Options) penalties() []float64 {
	if o.L2 != nil {
		return []float64{*o.L2}
	}
	return allPenalties[2:7]
}

// penaltiesAround lists a penalty between its neighbours, if it is searched.
func (o Options) penaltiesAround(l2 float64) []float64 {
	if o.L2 != nil {
		return []float64{l2}
	}
	at := slices.Index(allPenalties, l2)
	return allPenalties[max(at-1, 0):min(at+2, len(allPenalties))]
}

// penaltiesBeyond lists the next two for a winner at the edge of those that were tried.
func (o Options) penaltiesBeyond(winner float64, tried []float64) []float64 {
	switch at := slices.Index(allPenalties, winner); {
	case o.L2 != nil:
	case winner == slices.Max(tried):
		return allPenalties[max(at-2, 0):at]
	case winner == slices.Min(tried):
		return allPenalties[at+1 : min(at+3, len(allPenalties))]
	}
	return nil
}

// metrics has the safest first.
func (o Options) metrics() []manifold.Metric {
	switch {
	case o.Metric != "":
		return []manifold.Metric{o.Metric}
	case o.Model == models.MDM:
		return []manifold.Metric{manifold.AIM}
	case o.Model == models.SPDNet:
		return []manifold.Metric{manifold.LEM, manifold.AIM}
	case o.Alpha != 1 || o.Beta != 0:
		return []manifold.Metric{manifold.LEM, manifold.AIM, manifold.PEM}
	}
	return []manifold.Metric{manifold.LEM, manifold.AIM, manifold.LCM, manifold.PEM}
}

func (o Options) hasTheta(metric manifold.Metric) bool {
	return metric == manifold.PEM || metric == manifold.BWM || o.Model == models.PerClass && metric != manifold.LEM
}

func (o Options) geometries() (all []manifold.Geometry) {
	for _, metric := range o.metrics() {
		g := manifold.NewGeometry(metric)
		g.Alpha, g.Beta = o.Alpha, o.Beta
		thetas := []float64{g.Theta}
		switch {
		case o.hasTheta(metric) && o.Theta != nil:
			thetas = []float64{*o.Theta}
		case metric == manifold.PEM && o.searches():
			thetas = []float64{0.25, 0.5}
		}
		for _, theta := range thetas {
			g.Theta = theta
			all = append(all, g)
		}
	}
	return all
}

// heads lists the heads to try on that many n×n matrices, each at the fixed penalty.
func (o Options) heads(n, matrices int) (all []Candidate, err error) {
	const matricesPerFeature = 10 // from which a reference is worth learning
	for _, g := range o.geometries() {
		c := Candidate{L2: o.fixedL2(), Embedding: stage.Plain, LearnedReference: o.isNetwork()}.scoredBy(score.Tally{}, false)
		c.Architecture = models.Architecture{Kind: o.Model, Geometry: g, Dims: slices.Clone(o.Dims), BatchNorm: o.BatchNorm}
		if o.Model == models.SPDNet && len(c.Dims) == 0 {
			c.Dims = []int{min(n, max(16, n/2))}
		}
		if err := c.Check(n); err != nil {
			return nil, err
		}
		learned := c
		learned.LearnedReference = true
		switch mayLearn := o.Model == models.RMLR && head.Curved(g.Metric) && !o.FixedReference; {
		case mayLearn && !o.searches():
			all = append(all, learned)
		case mayLearn && matrices >= matricesPerFeature*ops.Triangle(n):
			all = append(all, c, learned)
		default:
			all = append(all, c)
		}
	}
	return all, nil
}

// headsAfter lists the heads to try after an embedding. Its matrices are large, so their reference is not learned,
// and LCM, which seldom wins, is not searched.
func (o Options) headsAfter(e stage.Embedding, rows training) ([]Candidate, error) {
	size := e.Size(rows.channels, rows.contrasts())
	if e.Kind != stage.Plain {
		o.FixedReference = true
	}
	heads, err := o.heads(size, rows.Len())
	if e.Kind != stage.Plain && len(heads) > 1 {
		const largestForAIM = 64 // whose mean takes as long as all the other metrics
		isLarge := size/max(1, e.Bands) > largestForAIM
		heads = lists.Keep(heads, func(c Candidate) bool { return c.Metric != manifold.LCM && (c.Metric != manifold.AIM || !isLarge) })
	}
	return lists.Map(heads, func(c Candidate) Candidate { return c.embeddedAs(e) }), err
}

// candidates lists the shared classifiers: every head after every list of stages.
func (o Options) candidates(env job.Env, rows training, e stage.Embedding) (plain []Candidate, err error) {
	for _, e := range lists.Distinct([]stage.Embedding{{Kind: stage.Plain}, e}) {
		heads, err := o.headsAfter(e, rows)
		if err != nil {
			return nil, err
		}
		plain = append(plain, heads...)
	}
	recentres, err := o.recentres(rows.whole())
	if err != nil || !recentres {
		return plain, err
	}
	if len(rows.Recordings()) == 0 {
		env.Warnf("the data has no groups, so it is recentred as one, named %q", stage.WholeSet)
	}
	worthRecentring := lists.Keep(plain, func(c Candidate) bool { return c.embedding() == e || o.Recenter == on })
	return append(plain, changed(worthRecentring, func(c *Candidate) { c.Recentred = true })...), nil
}

// inBatches holds when an SPDRMLR is to be trained in mini-batches.
func (o Options) inBatches(s study) bool {
	return o.Model == models.RMLR && (s.exceedsMemory() || o.BatchSize > 0 || o.Epochs > 0)
}

// recentres says whether a recentred classifier is to be fitted or, with auto, searched for.
func (o Options) recentres(s study) (bool, error) {
	if o.Recenter == off {
		return false, nil
	}
	pure, recordings := s.pureRecording(), lists.Distinct(s.Recordings())
	switch {
	case o.Recenter == auto:
		return o.searchesRMLR() && !o.inBatches(s) && len(recordings) > 1 && pure == "", nil
	case pure != "":
		return false, problem.Data(s.Name(), "the group %q has only one label, which recentring would erase; leave out %s and "+
			"%s, or give %s", pure, option.Recenter.Is("on"), option.Calibration, option.RecenterBy)
	case s.exceedsMemory() || o.inBatches(s):
		return false, problem.Option(option.Recenter, on, "recentring needs the matrices in memory; raise %s and leave out %s and "+
			"%s, or turn it off", option.MaxMemory, option.BatchSize, option.Epochs)
	}
	return true, nil
}

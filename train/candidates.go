package train

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Candidate is one way to fit a model, with its scores on held-out rows if it was searched.
type Candidate struct {
	models.Architecture
	L2               float64 `json:"l2"`
	LearnedReference bool    `json:"learned_reference"`
	Recentred        bool    `json:"recentred"`

	Accuracy Score `json:"accuracy,omitzero"`
	LogLoss  Score `json:"log_loss,omitzero"`
	R2       Score `json:"r2,omitzero"`
}

// Family names all but the penalty.
func (c Candidate) Family() string {
	name := c.Architecture.String()
	if c.LearnedReference && c.Kind == models.RMLR {
		name += ", learned reference"
	}
	if c.Recentred {
		name += ", recentred"
	}
	return name
}

// String names the candidate.
func (c Candidate) String() string {
	if c.Kind == models.MDM {
		return c.Family()
	}
	return fmt.Sprintf("%s, l2 %g", c.Family(), c.L2)
}

// searches holds when there are candidates to compare.
func (e *engine) searches() bool {
	return e.Model == models.RMLR && (e.Metric == "" || e.L2 == nil) || e.isNetwork() && e.Metric == ""
}

// fixedL2 is the penalty wherever it is not searched: in networks, and while a reference is learned.
func (e *engine) fixedL2() float64 {
	switch {
	case e.L2 != nil:
		return *e.L2
	case e.isNetwork():
		return 1e-4
	}
	return 1e-3
}

// penalties fall, so that each fit starts near its optimum.
func (e *engine) penalties() []float64 {
	if e.L2 != nil || e.Model != models.RMLR {
		return []float64{e.fixedL2()}
	}
	return []float64{1e-1, 1e-2, 1e-3, 1e-4, 1e-5}
}

// geometries are those that the options leave open, the safest first.
func (e *engine) geometries() (all []manifold.Geometry) {
	metrics := []manifold.Metric{manifold.LEM, manifold.AIM, manifold.LCM, manifold.PEM}
	switch {
	case e.Metric != "":
		metrics = []manifold.Metric{e.Metric}
	case e.Model == models.MDM:
		metrics = []manifold.Metric{manifold.AIM}
	case e.Model == models.SPDNet:
		metrics = metrics[:2]
	case e.Alpha != 1 || e.Beta != 0:
		metrics = slices.Delete(metrics, 2, 3)
	}
	for _, metric := range metrics {
		g := manifold.NewGeometry(metric)
		g.Alpha, g.Beta = e.Alpha, e.Beta
		thetas := []float64{g.Theta}
		switch hasTheta := metric == manifold.PEM || metric == manifold.BWM || e.Model == models.PerClass; {
		case hasTheta && e.Theta != nil:
			thetas[0] = *e.Theta
		case metric == manifold.PEM && e.searches():
			thetas = []float64{0.25, 0.5}
		}
		for _, g.Theta = range thetas {
			all = append(all, g)
		}
	}
	return all
}

// A reference is worth learning with this many matrices to each feature.
const matricesPerFeature = 10

// candidates lists the families to try on that many n×n matrices. A learned reference follows its held one.
func (e *engine) candidates(n, matrices int) (all []Candidate, err error) {
	for _, g := range e.geometries() {
		c := Candidate{Architecture: models.Architecture{Kind: e.Model, Geometry: g, Dims: e.Dims, BatchNorm: e.BatchNorm}, L2: e.fixedL2()}
		c.Accuracy, c.LogLoss, c.R2, c.LearnedReference = noScore, noScore, noScore, e.isNetwork()
		if e.Model == models.SPDNet && len(c.Dims) == 0 {
			c.Dims = []int{min(n, max(16, n/2))}
		}
		err = cmp.Or(err, c.Check(n))
		learns := e.Model == models.RMLR && curved(g.Metric) && !e.FixedReference
		if !learns || e.searches() {
			all = append(all, c)
		}
		if c.LearnedReference = true; learns && (!e.searches() || matrices >= matricesPerFeature*ops.Triangle(n)) {
			all = append(all, c)
		}
	}
	return all, err
}

// best returns the recentred or plain candidate with the lowest held-out loss, or nil.
func best(candidates []Candidate, recentred bool) (winner *Candidate) {
	for i, c := range candidates {
		if c.Recentred == recentred && (winner == nil || c.beats(*winner)) {
			winner = &candidates[i]
		}
	}
	return winner
}

// beats compares log-loss, not accuracy, which is too coarse to choose by.
func (c Candidate) beats(other Candidate) bool { return c.LogLoss < other.LogLoss || c.R2 > other.R2 }

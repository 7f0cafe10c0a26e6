// Package head has what is optimised after the stages: the convex SPDRMLR fit, the networks and MDM, with L-BFGS on the host
// and Adam in GoMLX's trainer. Every loss is a graph, and every gradient GoMLX's. It also runs a fitted head.
package head

import (
	"sync"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/riemann"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/task"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// arrays are values by the path of their variable.
type arrays = map[string]device.Array

// The paths of the last layer's variables.
const (
	ReferencePath = "/" + layers.ReferenceVariable
	WeightsPath   = "/" + layers.WeightsVariable
	BiasesPath    = "/" + layers.BiasesVariable

	// Each person's W and b, in the order of the People.
	ownWeightsPath, ownBiasesPath = "/people" + WeightsPath, "/people" + BiasesPath
	// How far each class's mean logits are from those of all training rows, a class to a row.
	classLogitsPath = "/class_logits"
)

// A Head is an architecture with its weights.
type Head struct {
	Architecture
	Weights map[string]device.Array `json:"-"`

	// The rest is for an RMLR. Blocks, from 2 on, is how many lie on the matrices' diagonal, each with a tangent vector.
	Blocks int `json:"blocks,omitempty"`
	// OnVectors holds where the stages give the tangent vectors themselves, and so the head has no reference.
	OnVectors bool `json:"on_vectors,omitempty"`
	// People have weights of their own. A head that has any serves no one else.
	People []string `json:"people,omitempty"`
	// Stiffness is λN/γ: the penalty on a new person's departure from the shared weights, against their summed loss.
	Stiffness float64 `json:"stiffness,omitempty"`
}

// A Choice is all that is decided about a head before it is fitted.
type Choice struct {
	Architecture
	L2               float64
	LearnedReference bool
	// Gamma, unless it is 0, gives each group weights of its own; see personal.go.
	Gamma float64
}

// A Result is a head, and how training came to it.
type Result struct {
	Head
	Held      score.Tally // of the problem's held-out rows
	Curve     []float64   // the objective at each accepted step, or each epoch
	HeldCurve []float64   // a network's loss on held-out rows
	Converged bool
}

// A Problem is rows as the stages leave them, and what to learn from them. Many fits may share it at once.
type Problem struct {
	Task task.Task
	// Train is fitted, and Held, which may be nil, is only scored.
	Train, Held *dataset.Set
	// Balanced gives every class the same say.
	Balanced bool
	// Capacity is the rows of all folds together. What has to be in one array is padded to it, so that they share a compiled graph.
	Capacity int
	// Width is the length that shorter tangent vectors are padded to, so that several sizes of matrix share a graph.
	Width int
	// Disposable lets FitRMLR give up Train's matrices, one by one, as soon as it needs them no more.
	Disposable bool
	// Blocks is the head's.
	Blocks int
	// IsLarge lets a fit stop sooner, where its penalty is only known to within a factor of ten.
	IsLarge bool
	// Ridge fits classes by the squared error of their one-hot coding.
	Ridge bool

	mutex sync.Mutex
	mean  []float64

	// parent is nil unless the problem is a Fold. latest has the features that its own folds asked for last.
	parent *parent
	latest struct {
		sync.Mutex
		geometry manifold.Geometry
		features *features
	}
}

// Mean returns the Fréchet mean of the training rows, which is found once.
func (p *Problem) Mean(env job.Env) (_ []float64, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.mean == nil {
		const enoughIfRough = 128 // A reference need only lie among the matrices.
		some := lists.Sample(p.Train.Len(), lists.Either(env.Rough, enoughIfRough, p.Train.Len()), 0)
		p.mean, err = riemann.MeanOfBlocks(env, lists.Pick(p.Train.Matrices, some), p.Blocks)
	}
	return p.mean, err
}

// KnownMean returns the mean if some fit has needed it, and otherwise nil.
func (p *Problem) KnownMean() []float64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.mean
}

// AssumeCentred spares the search for a mean that recentring has made the identity.
func (p *Problem) AssumeCentred() { p.mean = device.Identity(p.Train.Size).Data }

func (p *Problem) logMean(env job.Env) (device.Array, error) {
	mean, err := p.Mean(env)
	if err != nil {
		return device.Array{}, err
	}
	logMean, err := riemann.Log.Of(env, mean)
	return riemann.Square(logMean), err
}

func (p *Problem) heldMatrices() [][]float64 {
	if p.Held == nil {
		return nil
	}
	return p.Held.Matrices
}

// judge takes the last layer's outputs for the held-out rows, and may change them.
func (p *Problem) judge(c coding, outputs [][]float64) score.Tally {
	outcomes := make([]score.Outcome, len(p.heldMatrices()))
	for row := range outcomes {
		outcomes[row] = p.Task.Judge(p.Held, row, c.decode(outputs[row]))
	}
	return score.TallyOf(outcomes)
}

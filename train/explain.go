package train

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/explain"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/models"
)

// An Explanation shows up to a thousand of an evaluation's covariances, and how their classes or targets differ. It works in AIM's
// tangent space at their mean, whatever the model's metric and embedding, and without the confounds that the model removes.
type Explanation struct {
	// Points are the matrices on the first two principal axes, which hold the given shares of the variance.
	Points [][2]float64
	Shares [2]float64
	// Recentred holds if each group has been moved to one mean, as it was for the model.
	Recentred bool
	// Class is each point's true class, for a classifier. Truth and Predicted are its targets, for a regressor.
	Class            []int
	Truth, Predicted [][]float64

	// ROC has true against false positive rates, and Reliability how often a class is right against its predicted probability.
	ROC         []Curve
	Reliability Curve

	Channels []string // nil if they have no names
	Kept     []int    // the channels that patterns cover
	Patterns []Pattern

	// Withheld says why there is nothing of what follows. It is empty where the score is above chance.
	Withheld string
	// Sources are those of the first 40 classes or targets. A connectome has Connections too.
	Sources     []Sources
	Connections []Connections
	// Waveforms are for a model that sees them, and Spectra for one that uses Bands.
	// They are over seconds and hertz if the set has a Windowing, and otherwise over samples and cycles to a sample.
	Waveforms []Waveform
	Spectra   []Curve
	Bands     [][2]float64
}

// A Pattern is whichever of a class's Sources differs more. Prefer those: a Pattern is there even for noise.
type Pattern struct {
	Name string
	// Gains are the source's amplitude in each channel, relative to that channel's own, with the largest at 1.
	Gains []float64
	// Stronger is false if the source is weaker in this class.
	Stronger bool
}

// Sources are the two that differ most between a class and the other classes, or with a target.
type Sources struct {
	Name      string   `json:"name"`
	Channels  []string `json:"channels"` // their names, or else their indices
	Strongest Source   `json:"strongest"`
	Weakest   Source   `json:"weakest"`
}

// A Source is a signal that several channels share.
type Source struct {
	// Gains are its amplitude in each channel, in the channels' own units, with the largest at 1. That one is the Peak.
	Gains []float64 `json:"gains"`
	Peak  string    `json:"peak"`
	// PowerRatio is its power in the class over that in the others, or the factor for a standard deviation of the target.
	// Each row's power is heard through a filter that was found without its fold.
	PowerRatio Score `json:"power_ratio,omitzero"`
	// Stability is the absolute cosine between the sources that two halves of the folds give, in the whitened space: 1 if they agree,
	// and about 1/√n by chance.
	Stability Score `json:"stability,omitzero"`
	// Holds is whether the PowerRatio lies three standard errors from 1, on the right side. A report marks the others as unconfirmed.
	Holds bool `json:"holds"`
	// Filter has the weight of each channel in the sum that isolates the source. Its dot product with the Gains is 1. Unlike those,
	// it cannot be read as a place: a channel may have a large weight only to cancel noise.
	Filter []float64 `json:"filter"`
}

// Connections are how much higher each correlation is in a class than in the others, or for a standard deviation more of a target.
type Connections struct {
	Name        string
	Differences [][]float64 // region by region
}

// A Waveform has each class's mean trial in one channel, in its own unit.
type Waveform struct {
	Channel string
	Classes []Curve
}

// A Curve is points in order.
type Curve struct {
	Name string
	X, Y []float64
}

// Explain computes the evaluation's Explanation. One that was read from JSON has no matrices, and cannot.
func (e *Evaluation) Explain(ctx context.Context, be compute.Backend) (_ *Explanation, err error) {
	defer message.Catch(&err)
	if e.view == nil || e.view.IsEmpty() {
		return nil, errors.New("this evaluation does not hold its matrices, so it cannot be explained")
	}
	env, _, err := Options{}.start(ctx, be)
	if err != nil {
		return nil, err
	}
	x, err := e.view.Explain(env.Roughly(), e.isAboveChance())
	if err != nil {
		return nil, err
	}
	curves := func(all []explain.Curve) []Curve {
		return lists.Map(all, func(c explain.Curve) Curve { return Curve(c) })
	}
	return &Explanation{
		Points: x.Points, Shares: x.Shares, Recentred: e.view.IsRecentred, Class: x.Class, Truth: x.Truth, Predicted: x.Predicted,
		ROC: curves(x.ROC), Reliability: Curve(x.Reliability), Channels: x.Channels, Kept: x.Kept, Withheld: x.Withheld,
		Patterns:    lists.Map(x.Patterns, func(p explain.Pattern) Pattern { return Pattern(p) }),
		Sources:     lists.Map(x.Sources, sourcesOf),
		Connections: lists.Map(x.Connections, func(c explain.Connections) Connections { return Connections(c) }),
		Waveforms:   lists.Map(x.Waveforms, func(w explain.Waveform) Waveform { return Waveform{w.Channel, curves(w.Classes)} }),
		Spectra:     curves(x.Spectra), Bands: x.Bands,
	}, nil
}

func sourcesOf(both explain.Sources) Sources {
	source := func(s explain.Source) Source {
		return Source{s.Gains, s.Peak, Score(s.PowerRatio), Score(s.Stability), s.Holds, s.Filter}
	}
	return Sources{both.Name, both.Channels, source(both.Strongest), source(both.Weakest)}
}

// patternsOf is nil if they cannot be computed, which is no reason to lose a model.
func patternsOf(env device.Env, rows plan.Training, isRecentred bool) []Sources {
	s := rows.Study.Only(shownOf(rows.Study))
	all := lists.Range(0, s.Len())
	view := explain.View{Study: s, Design: s.Design(), Answered: slices.Repeat([]bool{true}, s.Len()), Shown: all, IsRecentred: isRecentred}
	found, _ := view.Sources(env.Roughly())
	return lists.Map(found, sourcesOf)
}

// isAboveChance goes by the interval over trials where there is one, since patterns are those of the people at hand.
func (e *Evaluation) isAboveChance() bool {
	low := cmp.Or(e.TrialInterval, &e.Interval).Low
	return low.BalancedAccuracy > e.BalancedChance || low.AUC > 0.5 || low.R2 > 0
}

// sawFolds tells the view how the folds' models saw the rows. It takes the first of those whose embedding is the commonest.
func (v *Validation) sawFolds(c validating) {
	view := v.view
	view.Folds, view.IsRecentred, view.ConfoundsTime = c.folds, 2*v.Recentred > v.Count, c.protocol.confoundsTime(c.design)
	if g := c.given; g != nil {
		view.HasOwnSteps = g.own != nil
		// Only the first repetition is shown, as another would pass for a replication.
		view.Shown = lists.Keep(lists.Sample(g.once.Len(), len(view.Shown), 0), func(row int) bool { return view.Outputs[row] != nil })
	}
	view.PValue, view.Permutations = float64(v.PValue), v.Permutations
	usual := v.Folds[lists.Commonest(lists.Map(v.Folds, func(f Fold) string { return f.Winner.Embedding }))[0]]
	view.SeesWaveforms, view.Bands = usual.Winner.seesWaveforms(), usual.Summary.Bands
}

// sawModel is the same for one model.
func (e *Evaluation) sawModel(spec models.Spec) {
	view := e.view
	view.IsRecentred = 2*e.Recentred > e.Count
	if summary := summaryIn(spec); summary != nil {
		view.SeesWaveforms, view.Bands = summary.Winner.seesWaveforms(), summary.Bands
	}
	// Prediction has found them all, so their kinds are all that is left to tell. Without those the rows are shown as they are.
	view.Confounds, _ = task.ConfoundsOf(view.Set, spec.Confounds)
}

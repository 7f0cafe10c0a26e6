package search

import (
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// A Candidate is one way to fit a model: the steps that lead to a head, and that head.
type Candidate struct {
	head.Choice
	Embedding stage.Embedding
	Recentred bool
	// Join is nil unless the candidate has members. Its Embedding then only names them.
	Join *Join

	// Held is its score on held-out rows, and is empty if it has none. IsBalanced says how the classes count in that.
	Held       score.Tally
	IsBalanced bool
}

// IsPersonal holds if each person has weights of their own.
func (c Candidate) IsPersonal() bool { return c.Gamma > 0 }

// IsEmbedded holds if it needs trials.
func (c Candidate) IsEmbedded() bool {
	return c.Embedding.Kind != "" && c.Embedding.Kind != stage.Plain
}

// Family names all but the penalty. matrices names the embedding, or the members.
func (c Candidate) Family(matrices string) string {
	name := c.String()
	if matrices != stage.Plain && matrices != "" && c.Kind != head.TSMNet {
		name = matrices + ", " + name
	}
	if c.LearnedReference && c.Kind == head.RMLR {
		name += ", learned reference"
	}
	if c.Recentred {
		name += ", recentred"
	}
	if c.IsPersonal() {
		name += fmt.Sprintf(", personal (γ %g)", c.Gamma)
	}
	return name
}

func (c Candidate) family() string { return c.Family(c.Embedding.String()) }

// Steps lists what is done to a row before the head of a candidate without members sees it.
func (c Candidate) Steps(rows study.Training) []stage.Step {
	steps := append(firstSteps(rows), stage.Step{Key: "conditioning", Fit: rows.FitConditioning})
	if c.IsEmbedded() {
		steps = append(firstSteps(rows), stage.Step{Key: "standardising", Fit: stage.Standardising(rows.FitConditioning)},
			c.Embedding.Step(), stage.Step{Key: "conditioning", Fit: stage.FitConditioning})
	}
	if rows.Confounds != nil {
		steps = append(steps, stage.Step{Key: "confounds", ReadsLabels: true, Fit: stage.Deconfounder(rows.Confounds)})
	}
	switch {
	case c.Recentred && c.IsPersonal():
		return append(steps, stage.Step{Key: "recentring of people", Fit: stage.FitRecentringOfPeople})
	case c.Recentred:
		return append(steps, stage.Step{Key: "recentring", Fit: stage.FitRecentring})
	}
	return append(steps, stage.Step{Key: "units", Fit: stage.FitUnits})
}

// firstSteps lead to the covariance.
func firstSteps(rows study.Training) []stage.Step {
	steps := []stage.Step{{Key: "covariance", Fit: stage.FitCovariance}}
	if rows.Windowing != nil {
		return slices.Insert(steps, 0, stage.Step{Key: "filters", Fit: stage.FitFilters})
	}
	return steps
}

// ReadsLabels holds if they have a say in the features that the head is fitted on.
func (c Candidate) ReadsLabels(rows study.Training) bool {
	return c.Join != nil || c.LearnedReference || c.stepsReadLabels(rows)
}

func (c Candidate) stepsReadLabels(rows study.Training) bool {
	return slices.ContainsFunc(c.Steps(rows), func(s stage.Step) bool { return s.ReadsLabels })
}

// Problem is what the head is fitted to, once the steps have prepared some rows. held may be nil.
func (c Candidate) Problem(rows study.Training, train, held *dataset.Set) *head.Problem {
	p := &head.Problem{Task: rows.Task, Train: train, Held: held, Balanced: rows.Plan.IsBalanced, Capacity: rows.Capacity}
	if c.IsEmbedded() && c.Kind == head.RMLR && !rows.Plan.InBatches {
		p.Blocks = train.Bands
	}
	if c.Recentred {
		p.AssumeCentred()
	}
	return p
}

// servedRows returns those that the candidate is fitted to.
func (c Candidate) servedRows(rows study.Training) study.Training {
	if c.IsPersonal() {
		return rows.OfPeople()
	}
	return rows
}

func (c Candidate) scoredBy(held score.Tally, rows study.Training) Candidate {
	c.Held, c.IsBalanced = held, rows.Plan.IsBalanced
	return c
}

// loss is what candidates are compared by: the log-loss, as accuracy is too coarse to choose by, or else 1 − R².
func (c Candidate) loss() float64 { return c.Held.Loss(c.IsBalanced) }

// IsScored holds if it was tried on held-out rows.
func (c Candidate) IsScored() bool { return ops.Finite(c.Held.Accuracy()) || ops.Finite(c.Held.R2()) }

// beats never holds for a candidate without a score, and always against one.
func (c Candidate) beats(other Candidate) bool {
	return ops.Finite(c.loss()) && (!ops.Finite(other.loss()) || c.loss() < other.loss())
}

// best is the place of the first candidate that no other beats.
func best(candidates []Candidate) (winner int) {
	for i, c := range candidates {
		if c.beats(candidates[winner]) {
			winner = i
		}
	}
	return winner
}

func changed(candidates []Candidate, change func(c *Candidate)) []Candidate {
	return lists.Map(candidates, func(c Candidate) Candidate {
		change(&c)
		return c
	})
}

// candidatesAfter lists the plan's heads after an embedding.
func candidatesAfter(e stage.Embedding, rows study.Training, personal bool) ([]Candidate, error) {
	heads, err := rows.Plan.HeadsAfter(e, rows.Len(), personal)
	return lists.Map(heads, func(c head.Choice) Candidate { return Candidate{Choice: c, Embedding: e} }), err
}

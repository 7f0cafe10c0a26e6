package train

import (
	"encoding/json"
	"fmt"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/score"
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

// UnmarshalJSON reads a score that was left out as NaN.
func (c *Candidate) UnmarshalJSON(data []byte) error {
	type plain Candidate
	*c = c.scoredBy(score.Tally{}, false)
	return json.Unmarshal(data, (*plain)(c))
}

// scoredBy gives the empty tally's NaN to a candidate that is not scored.
func (c Candidate) scoredBy(held score.Tally, balanced bool) Candidate {
	c.Accuracy, c.LogLoss, c.R2 = Score(held.Accuracy()), Score(held.LogLoss(balanced)), Score(held.R2())
	return c
}

func (c Candidate) isScored() bool { return !c.Accuracy.IsZero() || !c.R2.IsZero() }

func (c Candidate) choice() head.Choice {
	a := head.Architecture{Kind: head.Kind(c.Kind), Geometry: c.Geometry, Dims: c.Dims, BatchNorm: c.BatchNorm}
	return head.Choice{Architecture: a, L2: c.L2, LearnedReference: c.LearnedReference}
}

// loss is what candidates are compared by: the log-loss, as accuracy is too coarse to choose by, or else −R².
func (c Candidate) loss() Score {
	if c.LogLoss.IsZero() {
		return -c.R2
	}
	return c.LogLoss
}

// beats never holds for a candidate without a score, and always against one.
func (c Candidate) beats(other Candidate) bool {
	return !c.loss().IsZero() && (other.loss().IsZero() || c.loss() < other.loss())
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

// finalists are the candidates for each of the model's pipelines, in the order that rows try them: the recentred one, if it is
// asked for or wins, and the plain one. Networks are compared as they are fitted, so they all go on.
func (o Options) finalists(candidates []Candidate) [][]Candidate {
	narrow := func(recentred bool) []Candidate {
		all := lists.Keep(candidates, func(c Candidate) bool { return c.Recentred == recentred })
		if all == nil || o.isNetwork() {
			return all
		}
		return []Candidate{all[best(all)]}
	}
	plain, recentred := narrow(false), narrow(true)
	if recentred != nil && (o.Recenter == on || recentred[0].beats(plain[0])) {
		return [][]Candidate{recentred, plain}
	}
	return [][]Candidate{plain}
}

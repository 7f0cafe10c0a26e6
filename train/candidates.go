package train

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

// A Candidate is one way to fit a model, with its scores on held-out rows if it was searched.
type Candidate struct {
	models.Architecture
	L2               float64 `json:"l2"`
	LearnedReference bool    `json:"learned_reference"`
	Recentred        bool    `json:"recentred"`
	// Personal gives each group weights of its own. Gamma is how much less their departure from the shared ones is penalised.
	Personal bool    `json:"personal"`
	Gamma    float64 `json:"gamma,omitempty"`
	// Embedding is the matrix that a trial becomes. Copies and Lag are those of delays, and Bands is the number of bands.
	Embedding string `json:"embedding"`
	Copies    int    `json:"copies,omitempty"`
	Lag       int    `json:"lag,omitempty"`
	Bands     int    `json:"bands,omitempty"`

	Accuracy Score `json:"accuracy,omitzero"`
	LogLoss  Score `json:"log_loss,omitzero"`
	R2       Score `json:"r2,omitzero"`
}

// Family names all but the penalty.
func (c Candidate) Family() string {
	name := c.Architecture.String()
	if c.isEmbedded() {
		name = c.embedding().String() + ", " + name
	}
	if c.LearnedReference && c.Kind == models.RMLR {
		name += ", learned reference"
	}
	if c.Recentred {
		name += ", recentred"
	}
	if c.Personal {
		name += fmt.Sprintf(", personal (γ %g)", c.Gamma)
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
	c.Embedding = stage.Plain
	return json.Unmarshal(data, (*plain)(c))
}

func (c Candidate) embedding() stage.Embedding {
	return stage.Embedding{Kind: c.Embedding, Copies: c.Copies, Lag: c.Lag, Bands: c.Bands}
}

func (c Candidate) embeddedAs(e stage.Embedding) Candidate {
	c.Embedding, c.Copies, c.Lag, c.Bands = e.Kind, e.Copies, e.Lag, e.Bands
	return c
}

func (c Candidate) isEmbedded() bool { return c.Embedding != "" && c.Embedding != stage.Plain }

// An audience is the rows that a candidate can serve, if it is not personal: trials or any, of known groups or of any.
type audience struct{ trials, known bool }

func (c Candidate) audience() audience { return audience{c.isEmbedded(), c.Recentred} }

func (a audience) includes(other audience) bool {
	return (!a.trials || other.trials) && (!a.known || other.known)
}

// scoredBy gives the empty tally's NaN to a candidate that is not scored.
func (c Candidate) scoredBy(held score.Tally, balanced bool) Candidate {
	c.Accuracy, c.LogLoss, c.R2 = Score(held.Accuracy()), Score(held.LogLoss(balanced)), Score(held.R2())
	return c
}

func (c Candidate) isScored() bool { return !c.Accuracy.IsZero() || !c.R2.IsZero() }

func (c Candidate) choice() head.Choice {
	a := head.Architecture{Kind: head.Kind(c.Kind), Geometry: c.Geometry, Dims: c.Dims, BatchNorm: c.BatchNorm}
	return head.Choice{Architecture: a, L2: c.L2, LearnedReference: c.LearnedReference, Gamma: c.Gamma}
}

// loss is what candidates are compared by: the log-loss, as accuracy is too coarse to choose by, or else 1 − R².
func (c Candidate) loss() Score {
	if c.LogLoss.IsZero() {
		return 1 - c.R2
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

// finalists are the candidates for each of the model's shared pipelines, in the order that rows try them: the best of each
// audience, unless a better one serves all of it. The last is for any row. Networks are compared as they are fitted, so they all go on.
func (o Options) finalists(candidates []Candidate) (finalists [][]Candidate) {
	var ranked [][]Candidate
	for _, places := range lists.Partition(lists.Map(candidates, Candidate.audience)) {
		rivals := lists.Pick(candidates, places)
		if !o.isNetwork() {
			rivals = []Candidate{rivals[best(rivals)]}
		}
		ranked = append(ranked, rivals)
	}
	slices.SortStableFunc(ranked, func(a, b []Candidate) int { return o.compare(a[0], b[0]) })
	for _, rivals := range ranked {
		if !slices.ContainsFunc(finalists, func(better []Candidate) bool { return better[0].audience().includes(rivals[0].audience()) }) {
			finalists = append(finalists, rivals)
		}
	}
	return finalists
}

// compare puts first what the options insist on, and then the lower loss.
func (o Options) compare(a, b Candidate) int {
	switch {
	case o.Embedding != auto && a.isEmbedded() != b.isEmbedded():
		return firstIf(a.isEmbedded())
	case o.Recenter == on && a.Recentred != b.Recentred:
		return firstIf(a.Recentred)
	case a.beats(b) != b.beats(a):
		return firstIf(a.beats(b))
	}
	return 0
}

func firstIf(condition bool) int {
	if condition {
		return -1
	}
	return 1
}

package train

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// pValue repeats the validation with shuffled labels.
func (e *engine) pValue(ctx context.Context, x examples, p Protocol, observed Scores, advance func()) (Score, error) {
	random, asGood := rand.New(rand.NewPCG(e.Seed, 0)), 0
	for range p.Permutations {
		result, err := e.validate(ctx, x.shuffled(random), p, advance)
		if err != nil && !errors.Is(err, errOneLabel) {
			return noScore, err
		}
		if err != nil || result.BalancedAccuracy >= observed.BalancedAccuracy || result.R2 >= observed.R2 { // an unusable shuffle counts against us
			asGood++
		}
	}
	return Score(1+asGood) / Score(1+p.Permutations), nil
}

// shuffled moves labels only as they could have fallen: among whole groups where each has one label,
// and otherwise within each recording.
func (x examples) shuffled(random *rand.Rand) examples {
	from := make([]int, x.Len())
	if groups := x.groupRows(); x.labelledByGroup() {
		for i, other := range random.Perm(len(groups)) {
			for _, row := range groups[i] {
				from[row] = groups[other][0]
			}
		}
	} else {
		blocks := x.groupRows()
		if blocks == nil || x.Sessions != nil {
			blocks = partition(x.recordings())
		}
		for _, rows := range blocks {
			for i, other := range random.Perm(len(rows)) {
				from[rows[i]] = rows[other]
			}
		}
	}
	x.class, x.values = lists.Pick(x.class, from), lists.Pick(x.values, from)
	return x
}

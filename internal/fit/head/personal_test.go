package head

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// At the optimum the gradient in each group's D is zero: λ D/γ = −Σ (p − y) v/N over its rows. And W = Σ D/γ.
func TestPersonalHeadsAreAtTheOptimum(t *testing.T) {
	const l2, gamma = 1e-2, 3.0
	// Groups that take several tiles, groups that are fitted in their span, and vectors that are too.
	for _, c := range []struct{ rows, n, inFirst int }{{60, 2, 40}, {24, 6, 8}, {12, 10, 4}} {
		env, rows := envOn(t, 1), testkit.Seed(1).Gaussian(c.rows, c.n, 32)
		rows.Groups = lists.Map(lists.Range(0, c.rows), func(row int) string {
			return []string{"a", "b", "c"}[min(row/c.inFirst, 1)*(1+row/2%2)]
		})
		problem := func() *Problem { // The entries of the matrices serve as vectors.
			own := *rows
			own.Matrices = lists.Map(rows.Matrices, slices.Clone)
			return &Problem{Task: task.Classifying([]string{"0", "1"}), Train: &own}
		}
		a := Architecture{Kind: RMLR, Geometry: manifold.NewGeometry(manifold.LEM)}
		r, err := problem().FitRMLR(env, Choice{Architecture: a, L2: l2, Gamma: gamma}, nil)
		require.NoError(t, err)
		require.NoError(t, r.CheckSizes(c.n*c.n, 2))
		f, err := problem().standardised()
		require.NoError(t, err)
		predictor, err := r.Predictor(env, c.n*c.n, 2)
		require.NoError(t, err)
		logits, err := predictor.Outputs(env, rows)
		require.NoError(t, err)

		shared := r.Weights[WeightsPath].Row(1)
		sum := make([]float64, len(shared))
		for place, group := range lists.Partition(rows.Groups) {
			want := make([]float64, len(shared))
			for _, row := range group {
				miss := 1/(1+math.Exp(logits[row][0]-logits[row][1])) - float64(row%2)
				floats.AddScaled(want, -gamma*miss/(l2*float64(c.rows)*f.scale), f.vectors[row])
			}
			departure := floats.SubTo(make([]float64, len(shared)), r.Weights[ownWeightsPath].Row(place)[len(shared):], shared)
			assert.InDeltaSlice(t, want, departure, 1e-4)
			floats.AddScaled(sum, 1/gamma, departure)
		}
		assert.InDeltaSlice(t, shared, sum, 1e-4)
	}
}

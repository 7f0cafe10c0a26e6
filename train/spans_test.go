package train_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

// driftingNoise has 24 spans of 3.5 s, half of each class in a random order. Each channel's loudness wanders within a span or two.
func driftingNoise(seed uint64) *dataset.Recording {
	random := Seed(seed)
	r := &dataset.Recording{Rate: 50, Channels: []string{"a", "b", "c"}, Samples: random.Normal(1, 3, 24*200).Rows()}
	for _, channel := range r.Samples {
		level := 0.0
		for t := range channel {
			level = 0.997*level + 0.04*random.NormFloat64()
			channel[t] *= math.Exp(level)
		}
	}
	for i, place := range random.Perm(24) {
		r.Spans = append(r.Spans, dataset.Span{Name: fmt.Sprint(place % 2), Time: 4 * float64(i), Duration: 3.5})
	}
	return r
}

func TestOverlappingWindowsOfDriftingNoiseScoreChance(t *testing.T) {
	t.Parallel()
	const studies = 200
	var accuracy, significant, excluded float64
	for seed := range uint64(studies) {
		set, err := dataset.Cut([]*dataset.Recording{driftingNoise(seed)},
			dataset.Options{Events: []string{"0", "1"}, Window: [2]float64{0, 2}, Every: 0.5})
		require.NoError(t, err)
		v, err := train.CrossValidate(t.Context(), Backend(t), set, train.Options{Metric: manifold.LEM, L2: new(1e-2)},
			train.Protocol{Permutations: 19})
		require.NoError(t, err)
		accuracy += float64(v.Accuracy) / studies
		if v.PValue <= 0.05 {
			significant += 1.0 / studies
		}
		if v.Interval.Low.Accuracy > 0.5 {
			excluded += 1.0 / studies
		}
	}
	t.Log(accuracy, significant, excluded)
	assert.InDelta(t, 0.5, accuracy, 0.03)
	assert.InDelta(t, 0.05, significant, 0.035)
	assert.Less(t, excluded, 0.05)
}

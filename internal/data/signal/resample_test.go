package signal_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

func tone(hertz, rate, delay float64) []float64 {
	return lists.Map(lists.Range(0, int(4*rate)), func(t int) float64 { return 100 + math.Sin(2*math.Pi*hertz*(float64(t)/rate-delay)) })
}

func TestResamplingDelaysWhatItKeepsAndStopsWhatWouldAlias(t *testing.T) {
	const to = 128
	for _, from := range []float64{100, 128, 160, 250.5, 1000} {
		lower := min(from, to)
		got := signal.NewResampler(from, to).Run([][]float64{tone(lower/4, from, 0), tone(min(0.55*to, from/2), from, 0)})
		assert.Len(t, got[0], 4*to, from)
		assert.InDeltaSlice(t, tone(lower/4, to, signal.ResamplingDelay/lower)[to:], got[0][to:], 3e-3, from)
		assert.Less(t, floats.Max(got[1][to:])-floats.Min(got[1][to:]), 4e-3, from)
	}
}

func TestResamplingIsCausalAndTheSameInAnyPieces(t *testing.T) {
	for seed, from := range []float64{90, 128, 200, 999.7} {
		random := Seed(uint64(seed))
		samples := random.Normal(1, 2, 3000).Rows()
		samples[0][0], samples[0][1500] = math.NaN(), math.NaN()
		whole, r := signal.NewResampler(from, 128).Run(samples), signal.NewResampler(from, 128)
		var pieces []float64
		for at, next := 0, 0; at < 3000; at = next {
			next = min(at+random.IntN(40), 3000)
			pieces = append(pieces, r.Run(Between(samples, at, next))[0]...)
			assert.InDelta(t, float64(next)*128/from, len(pieces), 1, "no sample waits for a later one")
		}
		assert.True(t, floats.Same(whole[0], pieces), from)
		assert.LessOrEqual(t, lists.Count(pieces, math.IsNaN), 4, "a missing sample does not spread")
		assert.False(t, slices.ContainsFunc(whole[1], math.IsNaN))
	}
}

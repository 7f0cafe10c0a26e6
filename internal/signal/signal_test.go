package signal

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flickering is noise in twelve channels, under which one source that they all see has a frequency.
func flickering(random *rand.Rand, samples int, frequency float64) [][]float64 {
	trial, phase := make([][]float64, 12), 2*math.Pi*random.Float64()
	for channel := range trial {
		for t := range samples {
			source := 0.15 * math.Sin(2*math.Pi*frequency*float64(t)+phase)
			trial[channel] = append(trial[channel], random.NormFloat64()+source*math.Cos(float64(channel)))
		}
	}
	return trial
}

func TestEachClassGetsItsBandWhateverTheTrialsLengths(t *testing.T) {
	random, frequencies := rand.New(rand.NewPCG(1, 0)), []float64{0.07, 0.11, 0.31}
	classes := make([][]Spectrum, 3)
	for i := range 90 {
		classes[i%3] = append(classes[i%3], SpectrumOf(flickering(random, 499+i, frequencies[i%3])))
	}
	search := NewBandSearch(classes)
	var scores [][]float64
	for _, band := range search.Bands {
		scores = append(scores, search.Scores(band))
	}
	var found []float64
	for _, band := range search.Choose(scores, 3) {
		require.Less(t, band[1]-band[0], 0.04)
		for _, frequency := range frequencies {
			if band[0] <= frequency && frequency <= band[1] {
				found = append(found, frequency)
			}
		}
	}
	assert.ElementsMatch(t, frequencies, found)
}

func TestACospectrumHasOnePowerAtAnyLength(t *testing.T) {
	for _, samples := range []int{2003, 8192} {
		x := SpectrumOf(flickering(rand.New(rand.NewPCG(1, 0)), samples, 0)).Cospectrum(Band{0.05, 0.45})
		assert.InDelta(t, 0.5, x[0], 0.06) // half of the variance is in each of a bin's parts
		assert.InDelta(t, 0, x[1], 0.04)
	}
}

func TestDelayedCovarianceIsThatOfTheCopies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	trial := make([][]float64, 3)
	for channel := range trial {
		for range 70 {
			trial[channel] = append(trial[channel], 100+random.NormFloat64())
		}
	}
	for _, copies := range []int{1, 2, 8} {
		for _, lag := range []int{1, 4} {
			assert.InDeltaSlice(t, Covariance(Delayed(trial, copies, lag), nil), DelayedCovariance(dense.Stack[float64](trial), copies, lag), 1e-12)
		}
	}
}

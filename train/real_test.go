package train_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func realSet(t *testing.T, name, file string) *dataset.Set {
	set, err := dataset.Read(RealData(t, name, file+".npz"), dataset.Options{})
	require.NoError(t, err)
	return set
}

func testAccuracy(t *testing.T, name string, options train.Options) float64 {
	m, _ := fit(t, realSet(t, name, "train"), options)
	return 100 * float64(evaluate(t, m, realSet(t, name, "test")).Accuracy)
}

// The bounds allow a trial or so for other processors' rounding.
func TestRealDataWithNoFlags(t *testing.T) {
	Slow(t)
	t.Parallel()
	for name, least := range map[string]float64{
		"myo_emg": 97.5, "japanese_vowels": 98, "ssvep_exo": 75, "eegmmidb_s001": 65, "racket_sports": 87, "ssvep_wide": 72,
		"natops": 95, "uwave": 92, "oz_ssvep32": 80, "handwriting": 57, "lsst": 66, "pen_digits": 98,
	} {
		assert.GreaterOrEqual(t, testAccuracy(t, name, train.Options{}), least, name)
	}
	m, _ := fit(t, realSet(t, "muse_p300", "train"), train.Options{})
	assert.GreaterOrEqual(t, evaluate(t, m, realSet(t, "muse_p300", "test")).AUC, train.Score(0.73))
}

func TestRealDataMDMAgreesWithPyRiemann(t *testing.T) {
	t.Parallel()
	for name, theirs := range map[string]float64{"myo_emg": 67.6, "japanese_vowels": 97.3, "ssvep_exo": 57.6, "ssvep_exo_mini": 75, "eegmmidb_s001": 58.3} {
		assert.InDelta(t, theirs, testAccuracy(t, name, train.Options{Model: models.MDM}), 0.5, name)
	}
}

func TestRealDataGainsFromALearnedReference(t *testing.T) {
	Slow(t)
	t.Parallel()
	learning := train.Options{Metric: manifold.AIM, L2: new(1e-3), Epochs: 100}
	assert.GreaterOrEqual(t, testAccuracy(t, "myo_emg", learning), 83.0)
	assert.GreaterOrEqual(t, testAccuracy(t, "myo_emg", train.Options{Model: models.SPDNet}), 80.0)
}

func TestRealTrialsScoreAsTheirCovariances(t *testing.T) {
	t.Parallel()
	m, _ := fit(t, realSet(t, "ssvep_exo_mini", "train"), fixed(manifold.LEM))
	matrices, trials := realSet(t, "ssvep_exo_mini", "test"), realSet(t, "ssvep_exo_mini", "test_trials")
	assert.Equal(t, evaluate(t, m, matrices).Confusion, evaluate(t, m, trials).Confusion)
	Close(t, logits(t, m, matrices), logits(t, m, trials), 1e-5)
}

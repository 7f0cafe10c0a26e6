package train_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/train"
)

func TestOurOwnFoldsScoreAlikeWhenTheyAreGiven(t *testing.T) {
	t.Parallel()
	set := Seed(1).Clinic(1)
	splits, err := train.Splits(t.Context(), Backend(t), set, without(), train.Protocol{})
	require.NoError(t, err)
	own, given := validate(t, set, without(), train.Protocol{}), validate(t, set, without(), train.Protocol{Splits: splits})
	assert.InDelta(t, float64(own.LogLoss), float64(given.LogLoss), 1e-9)

	twice := validate(t, set, without(), train.Protocol{Splits: append(splits, splits...)})
	assert.Equal(t, 2*own.Count, twice.Count)
	assert.InDelta(t, float64(own.Interval.Low.Accuracy), float64(twice.Interval.Low.Accuracy), 1e-9, "repeating is no new evidence")
}

func TestAFoldThatLeaksOrOverrunsIsRefused(t *testing.T) {
	t.Parallel()
	for message, split := range map[string]train.Split{
		"tests a row that it trains on": {Train: lists.Range(0, 30), Test: lists.Range(25, 40)},
		"each from 0 to 39":             {Train: lists.Range(0, 30), Test: lists.Range(30, 41)},
	} {
		_, err := train.CrossValidate(t.Context(), Backend(t), planted(0, 40), without(), train.Protocol{Splits: []train.Split{split}})
		assert.ErrorContains(t, err, message)
	}
}

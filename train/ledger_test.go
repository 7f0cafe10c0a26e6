package train

import (
	"encoding/json"
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestAValidationInPartsEqualsTheWhole(t *testing.T) {
	t.Parallel()
	noise, protocol := testkit.Seed(1).Study(60, 4), Protocol{Folds: 2, Permutations: 150}
	testkit.Seed(2).Shuffle(noise.Len(), func(i, j int) { noise.Labels[i], noise.Labels[j] = noise.Labels[j], noise.Labels[i] })
	want, err := CrossValidate(t.Context(), testkit.Backend(t), noise, fixedAIM, protocol)
	require.NoError(t, err)

	done := map[string][]byte{}
	process := func(assigned ...string) (*Validation, []string) {
		ledger := &device.Ledger{Pieces: 3, Done: maps.Clone(done), Assigned: assigned}
		v, err := CrossValidate(device.WithLedger(t.Context(), ledger), testkit.Backend(t), noise, fixedAIM, protocol)
		require.True(t, err == nil || errors.Is(err, device.ErrPending), err)
		maps.Copy(done, ledger.Done)
		return v, ledger.Pending
	}
	got, pending := process()
	for pending != nil {
		got, pending = process(pending[len(pending)-1])
	}
	assert.Contains(t, done, "permutations 1")
	whole, err := json.Marshal(want) // as text, since a score that does not apply is NaN
	require.NoError(t, err)
	inParts, err := json.Marshal(got)
	require.NoError(t, err)
	assert.JSONEq(t, string(whole), string(inParts))
	assert.Equal(t, want.PValue, got.PValue)
}

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestABatchNormForEachSubjectBeatsThePlainOneOnANewSubject(t *testing.T) {
	for _, seed := range []uint64{2, 3} {
		shared, err := accuracyOnANewSubject(testkit.Backend(t), plain, seed)
		require.NoError(t, err)
		adapted, err := accuracyOnANewSubject(testkit.Backend(t), bySubject, seed)
		require.NoError(t, err)
		t.Logf("seed %d: %.3f against %.3f", seed, adapted, shared)
		assert.Greater(t, adapted, max(0.7, shared+0.1))
	}
}

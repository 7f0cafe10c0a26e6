package main

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestKnownResults(t *testing.T) {
	for _, n := range []int{1, 9} {
		checks, err := verifyLayer(Backend(t), dtypes.Float64, n)
		require.NoError(t, err)
		for _, check := range checks {
			assert.Less(t, check.Value+check.Gradient, 1e-12, "%s at n = %d", check.Metric, n)
		}
	}
}

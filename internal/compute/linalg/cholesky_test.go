package linalg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func TestOnlyPositiveMatricesHaveAnInverse(t *testing.T) {
	for _, n := range []int{1, 5, 8, 9, 23, 100} {
		x := testkit.Seed(1).SPD(1, n, 2).Data
		assert.InDeltaSlice(t, device.Identity(n).Data, linalg.SquareProduct(x, linalg.Inverse(x)), 1e-9)
		x[len(x)-1] = -1
		assert.Nil(t, linalg.Inverse(x))
	}
}

package signal

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

func TestANarrowBandIsKeptAsTheFastTransformWouldKeepIt(t *testing.T) {
	random, pass := rand.New(rand.NewPCG(1, 2)), Band{0.05, 0.2}
	for _, samples := range []int{64, 101, 333} {
		z := linalg.Zeros[float64](3, samples)
		for i := range z.Data {
			z.Data[i] = random.NormFloat64()
		}
		want := linalg.Of(slices.Clone(Centre(z).Data), 3, samples)
		keepCosines(want, pass)
		require.NotNil(t, narrowBasis(pass, samples).Data)
		assert.InDeltaSlice(t, want.Data, Within(z, pass).Data, 1e-12)
	}
}

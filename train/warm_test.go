package train_test

import (
	"encoding/json"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

var held = train.Options{Metric: manifold.AIM, L2: new(1e-3), FixedReference: true}

func TestASetOfAnotherLengthCompilesNothing(t *testing.T) {
	t.Parallel()
	be, err := backend.Open(testkit.BackendName())
	require.NoError(t, err)
	var counts []int
	for _, rows := range []int{288, 192, 384} {
		_, err := train.CrossValidate(t.Context(), be, testkit.Seed(1).Study(rows, 22), held, train.Protocol{Permutations: 3})
		require.NoError(t, err)
		counts = append(counts, device.Compilations(be))
	}
	assert.Positive(t, counts[0])
	assert.Equal(t, []int{counts[0], counts[0]}, counts[1:])
}

func TestOneSeedGivesOneResultOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	set := testkit.Seed(1).Study(700, 4)
	var results []string
	for _, cores := range []int{1, 7} {
		runtime.GOMAXPROCS(cores)
		permuted := validate(t, set, held, train.Protocol{Permutations: 20})
		searched := validate(t, set, train.Options{Metric: manifold.LEM}, train.Protocol{Folds: 2})
		text, err := json.Marshal([]any{permuted, searched, searched.Folds[0].Summary})
		require.NoError(t, err)
		results = append(results, string(text))
	}
	assert.Equal(t, results[0], results[1])
}

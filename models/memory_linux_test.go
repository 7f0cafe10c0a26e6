package models_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
)

func residentMegabytes(t *testing.T) int {
	debug.FreeOSMemory()
	var size, resident int
	_, err := fmt.Sscan(string(ReadFile(t, "/proc/self/statm")), &size, &resident)
	require.NoError(t, err)
	return resident * os.Getpagesize() >> 20
}

func TestAMillionPredictionsInFlatMemory(t *testing.T) {
	random := Seed(1)
	m, _ := fit(t, random.Gaussian(100, 8, 50), fixed(manifold.AIM))
	pool := random.Gaussian(500, 8, 50)
	run := func(predictions int) {
		for predictions > 0 {
			_, err := m.PredictWindow(random.Normal(1, 8, 40+random.IntN(21)).Rows(), "")
			require.NoError(t, err)
			predictions -= 1 + len(predict(t, m, &dataset.Set{Size: 8, Matrices: pool.Matrices[:1+random.IntN(500)]}).Rows)
		}
	}
	run(100_000)
	before := residentMegabytes(t)
	run(900_000) // their buffers come to 700 MB
	assert.Less(t, residentMegabytes(t)-before, 40)
}

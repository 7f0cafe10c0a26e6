package models_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

func BenchmarkOnePrediction(b *testing.B) {
	for _, name := range []string{BackendName(), "go"} {
		for _, n := range []int{22, 64} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				set := Seed(1).Study(64, n)
				m, _, err := train.Fit(b.Context(), Named(b, name), set, fixed(manifold.AIM))
				require.NoError(b, err)
				defer m.Close()
				require.NoError(b, m.Warm(""))
				for b.Loop() {
					_, err = m.PredictMatrix(set.Matrices[0], "")
				}
				require.NoError(b, err)
			})
		}
	}
}

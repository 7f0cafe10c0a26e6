package train_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/train"
)

// BenchmarkStudy times 288 matrices of 22×22, once their graphs are compiled.
func BenchmarkStudy(b *testing.B) {
	be, set := testkit.Backend(b), testkit.Seed(1).Study(288, 22)
	validate := func(o train.Options, p train.Protocol) func() error {
		return func() error {
			_, err := train.CrossValidate(b.Context(), be, set, o, p)
			return err
		}
	}
	fit := func() error {
		m, _, err := train.Fit(b.Context(), be, set, held)
		if err == nil {
			m.Close()
		}
		return err
	}
	for _, job := range []struct {
		name string
		run  func() error
	}{
		{"fit", fit}, {"folds", validate(held, train.Protocol{})}, {"search", validate(train.Options{}, train.Protocol{})},
		{"100 permutations", validate(held, train.Protocol{Permutations: 100})},
	} {
		b.Run(job.name, func(b *testing.B) {
			require.NoError(b, job.run())
			for b.Loop() {
				require.NoError(b, job.run())
			}
		})
	}
}

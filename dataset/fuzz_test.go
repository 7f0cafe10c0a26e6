package dataset

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// fuzzReader calls the readers without the guard that hides a panic from users.
func fuzzReader(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join("..", "testdata", "formats", "*", pattern))
		require.NoError(f, err)
		require.NotEmpty(f, paths)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			if filepath.Base(path) != "files.csv" && len(data) < 8000 {
				f.Add(data, uint8(0))
			}
		}
	}
	choices := []Options{{}, {Layout: "upper"}, {Layout: "nilearn", UnitDiagonal: true}, {Axes: "ctN"}, {Axes: "Nct", Estimator: LWF}, {Axes: "nnN"}, {LabelColumn: "x0,x1"}}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		if bytes.Contains(bytes.ToLower(data), []byte("file")) && !bytes.HasPrefix(data, []byte("MATLAB 5")) {
			return // a table of files would open whatever path it was given
		}
		r := &reading{Options: choices[int(choice)%len(choices)], set: &Set{}, budget: &budget{limit: 1 << 22}}
		file := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
		if r.readMatrices(file) != nil {
			return
		}
		matrices := r.set.Matrices
		if disk := r.set.disk; disk != nil {
			a, err := disk.read(file, r.set.Index[:1])
			require.NoError(t, err)
			matrices = disk.form.matrices(a)
		}
		for _, matrix := range matrices {
			require.Len(t, matrix, r.set.Size*r.set.Size)
		}
	})
}

func FuzzNpy(f *testing.F)    { fuzzReader(f, "*.npy", "*.npz") }
func FuzzMatlab(f *testing.F) { fuzzReader(f, "*.mat") }
func FuzzText(f *testing.F)   { fuzzReader(f, "*.csv", "*.tsv", "*.txt") }

package solver_test

// These tests run the CUDA kernel's source on the CPU, through cuda/tools/emulate.c.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/solver"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

type kernel func(x []float64) (values, basis []float64)

func emulated[Real float32 | float64](t *testing.T, n int) kernel {
	program, name := filepath.Join(t.TempDir(), "emulate"), map[int]string{4: "float", 8: "double"}[binary.Size(Real(0))]
	output, err := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), "-O2", "-DREAL="+name, fmt.Sprint("-DSIZE=", solver.CUDASizeClass(n)), "-o", program, "cuda/tools/emulate.c", "-lm").CombinedOutput()
	require.NoError(t, err, string(output))
	return func(x []float64) (values, basis []float64) {
		var input bytes.Buffer
		for _, value := range x {
			require.NoError(t, binary.Write(&input, binary.NativeEndian, Real(value)))
		}
		run := exec.Command(program, fmt.Sprint(n), fmt.Sprint(solver.CUDAThreads(n)))
		run.Stdin, run.Stderr = &input, os.Stderr
		output, err := run.Output()
		require.NoError(t, err)
		results := make([]Real, n+n*n)
		require.NoError(t, binary.Read(bytes.NewReader(output), binary.NativeEndian, results))
		for _, result := range results {
			basis = append(basis, float64(result))
		}
		return basis[:n], basis[n:]
	}
}

func TestEmulatedKernelMeetsTheReferenceValues(t *testing.T) {
	decompose := emulated[float64](t, 4)
	for _, c := range Golden(t, "matrix_functions.json") {
		values, basis := decompose(Symmetrised(c.Array("X")).Data)
		solver.Use(t, solver.Portable{Eigen: func(x *graph.Node) (*graph.Node, *graph.Node) {
			values, basis := values, basis
			if x.Type() == graph.NodeTypeConstant || !dependsOnInput(x) { // PEM's reference, log P = 0
				values, basis = decompose(make([]float64, 16))
			}
			return graph.Reshape(graph.Const(x.Graph(), values), 1, 4), graph.Reshape(graph.Const(x.Graph(), basis), 1, 4, 4)
		}})
		CheckMatrixFunction(t, Differentiate(t, dtypes.Float64, MatrixFunction(c)), c, 1)
	}
}

func dependsOnInput(x *graph.Node) bool {
	return x.Type() == graph.NodeTypeParameter || slices.ContainsFunc(x.Inputs(), dependsOnInput)
}

// rebuilt is U f(Λ) Uᵀ, for a basis with an eigenvector in each row.
func rebuilt(values, basis []float64, f func(float64) float64) []float64 {
	mapped := make([]float64, len(values))
	for i, value := range values {
		mapped[i] = f(value)
	}
	return Mix(mat.DenseCopyOf(mat.NewDense(len(values), len(values), basis).T()).RawMatrix().Data, Diagonal(mapped...).Data)
}

func TestEmulatedKernelAtEverySizeClass(t *testing.T) {
	for _, n := range []int{1, 7, 32, 33, 64, 65, 128} {
		values, logs := make([]float64, n), make([]float64, n)
		for i := range values {
			logs[i] = 4*float64(i)/float64(n) - 1
			values[i] = math.Exp(logs[i])
		}
		x, want := Seed(1).WithSpectrum(values...), Seed(1).WithSpectrum(logs...)
		for tolerance, decompose := range map[float64]kernel{2e-5: emulated[float32](t, n), 1e-13: emulated[float64](t, n)} {
			got, basis := decompose(x)
			Close(t, want, rebuilt(got, basis, math.Log), tolerance, n)
		}
	}
}

func TestEmulatedKernelOnAwkwardMatrices(t *testing.T) {
	decompose := emulated[float32](t, 3)
	for _, spectrum := range [][]float64{{0, 0, 0}, {1, 1, 1}, {2, 1, 0}, {1, -1, 0}, {3, -3, 1}, {1e20, 5e19, 2e20}, {1e-26, 5e-27, 2e-26}} {
		x := Seed(2).WithSpectrum(spectrum...)
		values, basis := decompose(x)
		Close(t, x, rebuilt(values, basis, func(v float64) float64 { return v }), 1e-5, spectrum)
		Close(t, device.Identity(3).Data, rebuilt(values, basis, func(float64) float64 { return 1 }), 1e-5, spectrum, "basis")
	}
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		values, _ := decompose(Diagonal(1, bad, 1).Data)
		assert.True(t, math.IsNaN(values[0]))
	}
}

// XLA's CPU compiler parses the call that a GPU would get, and only then finds that it has no such target.
func TestCUDACallIsWellFormed(t *testing.T) {
	if BackendName() != "cpu" {
		t.Skip("on other backends the reference tests make the call itself")
	}
	_, err := graph.CallOnce(Backend(t), solver.CUDA.Eigenvalues, [][][]float32{{{1}}})
	assert.ErrorContains(t, err, "__gpu$xla.gpu.ptx")
	assert.NotContains(t, err.Error(), "parse")
}

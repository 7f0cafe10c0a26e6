package solver

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/spdrmlr/spdrmlr/internal/seam"
	"github.com/spdrmlr/spdrmlr/internal/solver/cpu"
	"github.com/spdrmlr/spdrmlr/internal/solver/cuda"
	"github.com/spdrmlr/spdrmlr/internal/solver/portable"
)

// KernelVariable names the environment variable that forces a solver. It is read whenever a graph is built.
const KernelVariable = "SPDRMLR_KERNEL"

// A Choice is the solver for a backend.
type Choice struct {
	Solver Solver
	// WhyPortable is empty when a native solver runs.
	WhyPortable string
}

// Kernels lists the values of KernelVariable that each force one solver on this processor.
func Kernels() []string {
	names := []string{"portable"}
	for _, s := range cpu.Available() {
		names = append(names, s.String())
	}
	return names
}

// Choose returns the solver for n×n matrices on a backend. It fails only on a wrong KernelVariable.
func Choose(be compute.Backend, dtype dtypes.DType, n int) (Choice, error) {
	forced := strings.ToLower(os.Getenv(KernelVariable))
	index := slices.Index(Kernels(), forced)
	if index < 0 && forced != "" && forced != "native" {
		return Choice{}, fmt.Errorf("%s=%s: this machine offers %s and native", KernelVariable, forced, strings.Join(Kernels(), ", "))
	}
	if forced == "portable" {
		return Choice{portable.Solver{}, KernelVariable + " asks for it"}, nil
	}
	var native Solver
	err := exceptions.TryCatch[error](func() {
		var err error
		if native, err = checkedNative(be, dtype, n, index); err != nil {
			panic(err)
		}
	})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return Choice{portable.Solver{}, reason}, nil
	}
	return Choice{Solver: native}, nil
}

// checkedNative returns the backend's native solver. kernel is an index into Kernels, or negative for the fastest.
func checkedNative(be compute.Backend, dtype dtypes.DType, n, kernel int) (Solver, error) {
	switch platform, path := seam.Plugin(be); platform {
	case "cpu":
		if kernel < 0 {
			kernel = len(cpu.Available())
		}
		native := cpu.Available()[kernel-1]
		if err := cpu.Register(path); err != nil {
			return nil, err
		}
		return native, checkOnce(be, native, dtypes.Float64, 3)
	case "cuda":
		if n > cuda.MaxSize {
			return nil, fmt.Errorf("the CUDA solver stops at n = %d", cuda.MaxSize)
		}
		// Each size class is its own kernel, and the largest need more shared memory than some GPUs have.
		return cuda.New(), checkOnce(be, cuda.New(), dtype, cuda.SizeClass(n))
	default:
		return nil, fmt.Errorf("there is no native solver for %s", platform)
	}
}

// forMatrices is a variable so that a test can put the emulated CUDA kernel under the matrix functions.
var forMatrices = func(x *Node) Solver {
	choice, err := Choose(x.Graph().Backend(), x.DType(), x.Shape().Dim(-1))
	if err != nil {
		panic(err)
	}
	return choice.Solver
}

var checks sync.Map // what was checked → func() error

func checkOnce(be compute.Backend, s Solver, dtype dtypes.DType, n int) error {
	check, _ := checks.LoadOrStore([4]any{be, s.String(), dtype, n}, sync.OnceValue(func() error {
		if err := selfCheck(be, s, dtype, n); err != nil {
			return fmt.Errorf("the %s solver failed its self-check: %w", s, err)
		}
		return nil
	}))
	return check.(func() error)()
}

// selfCheck solves the matrix with 3 on the diagonal and −1 beside it, whose eigenvalues are 3 − 2 cos(kπ/(n + 1)).
func selfCheck(be compute.Backend, s Solver, dtype dtypes.DType, n int) error {
	matrix := make([]float64, n*n)
	for i := range n {
		matrix[i*n+i] = 3
		if i > 0 {
			matrix[i*n+i-1], matrix[(i-1)*n+i] = -1, -1
		}
	}
	result, err := CallOnce(be, func(x *Node) *Node {
		return ConvertDType(s.Eigenvalues(ConvertDType(x, dtype)), dtypes.Float64)
	}, tensors.FromFlatDataAndDimensions(matrix, 1, n, n))
	if err != nil {
		return err
	}
	values, err := tensors.CopyFlatData[float64](result)
	slices.Sort(values)
	for k, got := range values {
		if want := 3 - 2*math.Cos(float64(k+1)*math.Pi/float64(n+1)); !(math.Abs(got-want) < 1e-3) {
			return fmt.Errorf("eigenvalue %d is %g, not %g", k, got, want)
		}
	}
	return err
}

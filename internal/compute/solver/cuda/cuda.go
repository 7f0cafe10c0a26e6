// Package cuda is the solver for XLA's CUDA backend: jacobi.cu decomposes, and XLA does the products.
//
// It may import internal/compute and internal/base.
package cuda

//go:generate python3 tools/make_ptx.py

import (
	"embed"
	"fmt"
	"math/bits"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/solver/portable"
	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

//go:embed ptx
var kernels embed.FS

// MaxSize is the largest n: a block of 1024 threads, and a float64 matrix in shared memory.
const MaxSize = 128

// Solver is the portable solver with the kernel's eigendecomposition.
type Solver struct{ portable.Solver }

// New returns the solver.
func New() Solver { return Solver{portable.Solver{Eigen: eigen}} }

func (Solver) String() string { return "cuda" }

// SizeClass is the SIZE of the kernel that takes n×n matrices.
func SizeClass(n int) int { return max(32, 1<<bits.Len(uint(n-1))) }

// Threads is the block size for n×n matrices: a team for each pair of rows, in whole warps.
func Threads(n int) int {
	const warp, held = 32, 8
	return ((n+1)/2*SizeClass(n)/held + warp - 1) / warp * warp
}

func eigen(x *graph.Node) (values, basis *graph.Node) {
	batch, n, bytes := x.Shape().Dim(0), x.Shape().Dim(1), x.DType().Size()
	name := fmt.Sprintf("f%d_%d", 8*bytes, SizeClass(n))
	ptx, err := kernels.ReadFile("ptx/" + name + ".ptx")
	if err != nil {
		panic(err)
	}
	// This target is internal to XLA and may change, which the solver's self-check would notice.
	target := xlahook.Target{Name: "__gpu$xla.gpu.ptx", APIVersion: 2, Config: fmt.Sprintf(
		`{name = %q, kernel_type = "ptx", kernel_data = %q, grid_x = %d, grid_y = 1, grid_z = 1, `+
			`block_x = %d, block_y = 1, block_z = 1, shared_mem_bytes = %d}`,
		name, ptx, batch, Threads(n), (n+n%2)*(n|1)*bytes)}
	results := target.Call([]shapes.Shape{shapes.Make(x.DType(), batch, n), x.Shape()}, x, graph.Const(x.Graph(), int32(n)))
	return results[0], results[1]
}

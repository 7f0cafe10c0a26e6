package kernel

// Real is a type that the kernels are built for.
type Real interface{ float32 | float64 }

// A Set of instructions has its own build of each kernel.
type Set int32

func (s Set) String() string { return [...]string{"baseline", "avx2", "avx512"}[s] }

// Width returns how many numbers of so many bytes a vector register holds.
func (s Set) Width(bytes int) int { return (16 << s) / bytes }

// A Layout says how a batch is cut into tiles. It depends on nothing but shapes, so calls that share a basis agree.
type Layout struct {
	Batch, N, Width int
	Lanes, Stride   int
}

// largestForLanes is the largest n at which each lane of a vector has a matrix of its own. Beyond it a tile's working
// matrices outgrow the second-level cache.
const largestForLanes = 48

// LayoutOf returns the layout of a batch of n×n matrices, whose numbers have so many bytes.
func (s Set) LayoutOf(batch, n, bytes int) Layout {
	l := Layout{Batch: batch, N: n, Width: s.Width(bytes), Lanes: 1}
	if n <= largestForLanes && 2*batch > l.Width {
		l.Lanes, l.Stride = l.Width, n
		return l
	}
	l.Stride = (n + l.Width - 1) / l.Width
	if l.Stride%8 == 0 { // Such rows would compete for a few cache sets.
		l.Stride++
	}
	return l
}

// Tiles returns how many tiles the batch is cut into.
func (l Layout) Tiles() int { return (l.Batch + l.Lanes - 1) / l.Lanes }

// A Product is the shapes of C = A B. A and B have the distance between the rows of each, and then that between its columns.
// Down is the distance between C's rows.
type Product struct {
	Rows, Depth, Columns int
	A, B                 [2]int
	Down                 int
	// IsSymmetric says that C is known to be symmetric, which halves the work.
	IsSymmetric bool
}

package linalg

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// EigenInGo is the eigensolver that needs no C. It sets values to the eigenvalues of a symmetric X, in no order, and the rows of basis
// to its eigenvectors. It overwrites x. gonum's Dsyev does the same in twice the time, because it rotates columns and not rows.
func EigenInGo(values, basis, x []float64) (converged bool) {
	n, scale := len(values), max(floats.Norm(x, math.Inf(1)), 0x1p-1000)
	floats.Scale(1/scale, x)
	beside, reflectors, work := make([]float64, n), make([]float64, n-1), make([]float64, n)
	lapack.Dsytd2(blas.Lower, n, x, n, values, beside[:n-1], reflectors)
	lapack.Dorgtr(blas.Lower, n, x, n, reflectors, work, n)
	Transpose(basis, x)
	converged = iterateQL(values, beside, basis)
	floats.Scale(scale, values)
	return converged
}

// iterateQL diagonalises the tridiagonal matrix with the diagonal d and e beside it, whose norm is near 1, and turns the rows of
// basis with it. e has room for n entries. This is the implicit QL method with Wilkinson's shift.
func iterateQL(d, e, basis []float64) (converged bool) {
	const patience, mostSweeps, epsilon = 8, 60, 0x1p-53 // An eigenvalue usually takes two or three sweeps.
	n := len(d)
	rotations := make([]rotation, n)
	for first := range n {
		for sweeps := 0; ; sweeps++ {
			last, floor := first, epsilon
			if sweeps > patience { // eigenvalues that are only rounding cannot be found to their own precision
				floor = 1 // so they are found to ε of the whole matrix instead
			}
			for last < n-1 && math.Abs(e[last]) > epsilon*(math.Abs(d[last])+math.Abs(d[last+1])+floor) {
				last++
			}
			if last == first {
				break
			}
			if sweeps == mostSweeps {
				return false
			}
			turn(basis[:(last+1)*n], n, sweep(d[first:last+1], e[first:last+1], rotations[:0]))
		}
	}
	return true
}

type rotation struct{ cosine, sine float64 }

// sweep chases a bulge from the end of an unreduced block to its start, and appends the rotations that it took.
func sweep(d, e []float64, taken []rotation) []rotation {
	last := len(d) - 1
	ratio := (d[1] - d[0]) / (2 * e[0])
	pivot := d[last] - d[0] + e[0]/(ratio+math.Copysign(math.Hypot(ratio, 1), ratio))
	sine, cosine, moved := 1.0, 1.0, 0.0
	for i := last - 1; i >= 0; i-- {
		bulge, kept := sine*e[i], cosine*e[i]
		length := math.Sqrt(bulge*bulge + pivot*pivot)
		e[i+1] = length
		if length < 0x1p-500 { // the block has split here, and smaller numbers have no accurate square
			d[i+1], e[i+1], e[last] = d[i+1]-moved, 0, 0
			return taken
		}
		sine, cosine = bulge/length, pivot/length
		below := d[i+1] - moved
		mixed := (d[i]-below)*sine + 2*cosine*kept
		moved = sine * mixed
		d[i+1], pivot = below+moved, cosine*mixed-kept
		taken = append(taken, rotation{cosine, sine})
	}
	d[0], e[0], e[last] = d[0]-moved, pivot, 0
	return taken
}

// turn applies rotations to neighbouring rows of n entries, from the last row up. Two at a time, they read each row half as often.
func turn(rows []float64, n int, rotations []rotation) {
	for ; len(rotations) > 1; rows, rotations = rows[:len(rows)-2*n], rotations[2:] {
		p, q, three := rotations[0], rotations[1], rows[len(rows)-3*n:]
		upper, middle, lower := three[:n], three[n:][:n], three[2*n:][:n]
		for k, above := range upper {
			between := p.cosine*middle[k] - p.sine*lower[k]
			lower[k] = p.sine*middle[k] + p.cosine*lower[k]
			upper[k], middle[k] = q.cosine*above-q.sine*between, q.sine*above+q.cosine*between
		}
	}
	for _, p := range rotations {
		blas64.Implementation().Drot(n, rows[len(rows)-2*n:], 1, rows[len(rows)-n:], 1, p.cosine, -p.sine)
	}
}

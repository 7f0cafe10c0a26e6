package signal

import (
	"github.com/spdrmlr/spdrmlr/internal/dense"
	"gonum.org/v1/gonum/floats"
)

// Delayed stacks copies of a trial, each later by lag samples than the one before. The copies share the trial's numbers.
func Delayed(trial [][]float64, copies, lag int) (stacked [][]float64) {
	samples := len(trial[0]) - (copies-1)*lag
	for k := range copies {
		for _, channel := range trial {
			stacked = append(stacked, channel[k*lag:k*lag+samples])
		}
	}
	return stacked
}

// DelayedCovariance is the Covariance of the Delayed trial. Two blocks that follow each other along a diagonal sum the same products,
// but for one lag at either end. So a long trial needs only the first row of blocks, and what the ends add to the others.
func DelayedCovariance(trial Samples, copies, lag int) (covariance []float64) {
	withCentred(trial, func(z Samples) { covariance = delayedCovariance(z, copies, lag) })
	return covariance
}

func delayedCovariance(z Samples, copies, lag int) []float64 {
	n := z.Rows
	samples, size := z.Columns-(copies-1)*lag, copies*n
	x, means := dense.Zeros[float64](size, size), make([]float64, size)
	for k := range copies {
		later := z.Part(0, k*lag, n, samples)
		x.Part(0, k*n, n, n).SetProduct(z.Part(0, 0, n, samples), later.T())
		for i := range n {
			means[k*n+i] = floats.Sum(later.Row(i)) / float64(samples)
		}
	}
	if rest := size - n; rest > 0 {
		// The rows of ends are the samples that a copy gains on the one before, and then those that it loses.
		room, giveBack := dense.Borrow[float64](4*lag, rest)
		defer giveBack()
		ends, signed := room.Part(0, 0, 2*lag, rest), room.Part(2*lag, 0, 2*lag, rest)
		for row := range rest {
			channel := z.Row(row % n)[row/n*lag:]
			for t := range lag {
				gained, lost := t*rest+row, (lag+t)*rest+row
				ends.Data[gained], signed.Data[gained] = channel[samples+t], channel[samples+t]
				ends.Data[lost], signed.Data[lost] = channel[t], -channel[t]
			}
		}
		x.Part(n, n, rest, rest).SetProduct(signed.T(), ends)
		for row := range rest {
			floats.Add(x.Row(row + n)[row+n:], x.Row(row)[row:rest])
		}
	}
	for i := range size {
		row := x.Row(i)
		for j := i; j < size; j++ {
			row[j] = row[j]*(1/float64(samples)) - means[i]*means[j]
			x.Data[j*size+i] = row[j]
		}
	}
	return x.Data
}

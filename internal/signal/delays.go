package signal

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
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

// DelayedCovariance is the Covariance of the Delayed trial, in a part of the time. Two blocks that follow each other along a diagonal
// sum the same products, but for one lag at either end.
func DelayedCovariance(trial [][]float64, copies, lag int) []float64 {
	z, n := Centred(trial), len(trial)
	samples, size := len(z[0])-(copies-1)*lag, copies*n
	means := lists.Map(Delayed(z, copies, lag), func(copy []float64) float64 { return floats.Sum(copy) / float64(samples) })
	x := make([]float64, size*size)
	for row := range size {
		late := z[row%n][row/n*lag:]
		for column, early := range z[:min(n, row+1)] {
			sum := floats.Dot(late[:samples], early[:samples])
			for i, j, start := row, column, 0; ; i, j, start = i+n, j+n, start+lag {
				x[i*size+j] = sum/float64(samples) - means[i]*means[j]
				if x[j*size+i] = x[i*size+j]; i+n >= size {
					break
				}
				for t := start; t < start+lag; t++ {
					sum += late[t+samples]*early[t+samples] - late[t]*early[t]
				}
			}
		}
	}
	return x
}

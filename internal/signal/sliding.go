package signal

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Sliding finds the covariances of windows that overlap. It keeps the sums of blocks of samples, so that a window costs little more
// than its newest samples do.
type Sliding struct {
	block int
	// kept has the latest blocks that lie at multiples of the block's length, in a ring.
	kept []scatter
}

// A scatter is some samples' mean, and Σ z zᵀ about it, of which only the lower triangle is filled.
type scatter struct {
	start, count int
	mean, sum    []float64
}

// NewSliding is for windows of a length that start every period samples. It is nil if they share too little, or take too much memory.
func NewSliding(channels, length int, period float64) *Sliding {
	const shortestBlock, fewestBlocks, mostNumbers = 32, 4, 1 << 23
	block := int(math.Round(period * math.Ceil(shortestBlock/period)))
	if !(period > 0) || length < fewestBlocks*block || length/block*channels*channels > mostNumbers {
		return nil
	}
	return &Sliding{block: block, kept: make([]scatter, length/block+1)}
}

// Covariance is the package's, for the window that starts at a sample of the clock. It cannot take Ledoit and Wolf's shrinkage.
func (s *Sliding) Covariance(start int, window [][]float64, shrinkage Shrinkage) []float64 {
	n, length := len(window), len(window[0])
	var parts []scatter
	for from := start; from < start+length; {
		to := min((from/s.block+1)*s.block, start+length)
		part := &scatter{}
		if to-from == s.block {
			part = &s.kept[from/s.block%len(s.kept)]
		}
		if part.sum == nil || part.start != from {
			part.measure(from, window, from-start, to-start)
		}
		parts, from = append(parts, *part), to
	}

	// The scatter within the parts, and that of their means about the whole's.
	means := make([][]float64, n)
	for i := range means {
		means[i] = make([]float64, len(parts))
		var whole float64
		for k, part := range parts {
			means[i][k] = part.mean[i] - parts[0].mean[i]
			whole += means[i][k] * float64(part.count) / float64(length)
		}
		for k, part := range parts {
			means[i][k] = (means[i][k] - whole) * math.Sqrt(float64(part.count))
		}
	}
	triangle := lowerProducts(nil, means)
	for _, part := range parts {
		floats.Add(triangle, part.sum)
	}
	covariance := symmetric(triangle, n, float64(length))
	if shrinkage != nil {
		shrink(covariance, window, length, shrinkage)
	}
	return covariance
}

func (s *scatter) measure(start int, window [][]float64, from, to int) {
	samples := make([][]float64, len(window))
	for i, channel := range window {
		samples[i] = channel[from:to]
	}
	z := Centred(samples)
	s.start, s.count, s.mean, s.sum = start, to-from, s.mean[:0], lowerProducts(s.sum[:0], z)
	for i, channel := range samples {
		s.mean = append(s.mean, channel[0]-z[i][0])
	}
}

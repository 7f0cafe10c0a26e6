package signal

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// A Band is a range of frequencies in cycles per sample. Multiplied by the sampling rate, they are in hertz.
type Band [2]float64

// Width returns the band's width in cycles per sample. The zero Band stands for all frequencies.
func (b Band) Width() float64 { return cmp.Or(b[1], 0.5) - b[0] }

// Within returns the part that lies in a pass band, which may be zero. Its Width is negative if there is none.
func (b Band) Within(pass Band) Band {
	return Band{max(b[0], pass[0]), min(b[1], cmp.Or(pass[1], b[1]))}
}

// Passes reports whether cosine k of a grid lies in the band, or so near that a frequency within it needs the cosine.
func (b Band) Passes(k, grid int) bool {
	return b == Band{} || float64(k+1) >= 2*float64(grid)*b[0] && float64(k-1) <= 2*float64(grid)*b[1]
}

// A Spectrum is the Fourier transform of a centred and tapered trial.
type Spectrum struct {
	length int // of the transform
	// parts has a row for each channel, with the real and the imaginary part of each bin in turn.
	parts linalg.Matrix[float64]
}

// A transform has the FFT plan, taper and buffers for trials of one length. It is not safe for concurrent use.
type transform struct {
	fft     *fourier.FFT
	taper   []float64
	samples []float64
	bins    []complex128
}

var transforms sync.Pool

func transformFor(samples int) *transform {
	if t, ok := transforms.Get().(*transform); ok && len(t.taper) == samples {
		return t
	}
	const taperedShare = 0.25
	length := FastLength(samples)
	taper := window.Tukey{Alpha: taperedShare}.Transform(slices.Repeat([]float64{1}, samples))
	floats.Scale(1/floats.Norm(taper, 2), taper) // so that a bin's power does not depend on the trial's length
	return &transform{fourier.NewFFT(length), taper, make([]float64, length), make([]complex128, length/2+1)}
}

// FastLength is the length to which a trial is padded with zeros. A large prime factor would make the transform quadratic.
func FastLength(samples int) int {
	for length := samples; ; length++ {
		rest := length
		for _, factor := range []int{2, 3, 5} {
			for rest%factor == 0 {
				rest /= factor
			}
		}
		if rest == 1 {
			return length
		}
	}
}

// SpectrumOf returns the spectrum of a trial, which must have three or more samples.
func SpectrumOf(trial [][]float64) Spectrum {
	return SpectrumIn(linalg.Zeros[float64], linalg.Stack[float64](trial))
}

// SpectrumIn is SpectrumOf with the result's memory taken from allocate. It centres the trial in place.
func SpectrumIn(allocate func(rows, columns int) linalg.Matrix[float64], trial Samples) Spectrum {
	t := transformFor(trial.Columns)
	defer transforms.Put(t)
	s := Spectrum{len(t.samples), allocate(trial.Rows, 2*len(t.bins))}
	for i, channel := range Centre(trial).AllRows() {
		floats.MulTo(t.samples[:len(channel)], channel, t.taper)
		parts := s.parts.Row(i)[:0]
		for _, bin := range t.fft.Coefficients(t.bins, t.samples) {
			parts = append(parts, real(bin), imag(bin))
		}
	}
	return s
}

// span says where a band lies among a channel's parts. It has at least one bin.
func (s Spectrum) span(b Band) (from, to int) {
	bins := s.parts.Columns / 2
	first := min(int(b[0]*float64(s.length)+0.5), bins-1)
	return 2 * first, 2 * min(max(int(b[1]*float64(s.length)+0.5), first+1), bins)
}

// In returns, for each channel, the real and the imaginary part of each bin of a band. They are linear in the trial.
func (s Spectrum) In(b Band) linalg.Matrix[float64] {
	from, to := s.span(b)
	return s.parts.Part(0, from, s.parts.Rows, to-from)
}

// Powers returns the power in each frequency bin, summed over the channels after each is multiplied by its scale.
func (s Spectrum) Powers(scales []float64) []float64 {
	powers := make([]float64, s.parts.Columns/2)
	for channel, parts := range s.parts.AllRows() {
		for i, part := range parts {
			powers[i/2] += scales[channel] * scales[channel] * part * part
		}
	}
	return powers
}

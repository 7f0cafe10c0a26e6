package signal

import (
	"slices"
	"sync"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
)

// A Band runs from one frequency up to another, both in cycles to a sample: times the sampling rate, they are in hertz.
type Band [2]float64

// Overlaps holds when two bands share some frequencies.
func (b Band) Overlaps(other Band) bool { return b[0] < other[1] && other[0] < b[1] }

// A Spectrum is the Fourier transform of a centred and tapered trial.
type Spectrum struct {
	length int // of the transform
	// parts has a row for each channel, with the real and the imaginary part of each bin in turn.
	parts dense.Matrix[float64]
}

// A transform is all that trials of one length share. It serves one at a time.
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
	length := fastLength(samples)
	taper := window.Tukey{Alpha: taperedShare}.Transform(slices.Repeat([]float64{1}, samples))
	floats.Scale(1/floats.Norm(taper, 2), taper) // so that a bin's power does not depend on the trial's length
	return &transform{fourier.NewFFT(length), taper, make([]float64, length), make([]complex128, length/2+1)}
}

// fastLength is the length to which a trial is padded with zeros. A large prime factor would make the transform quadratic.
func fastLength(samples int) int {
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

// SpectrumOf takes a trial of three or more samples.
func SpectrumOf(trial [][]float64) Spectrum {
	t := transformFor(len(trial[0]))
	defer transforms.Put(t)
	s := Spectrum{len(t.samples), dense.Zeros[float64](len(trial), 2*len(t.bins))}
	for i, channel := range Centred(trial) {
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
func (s Spectrum) In(b Band) [][]float64 { return s.in(b).AllRows() }

func (s Spectrum) in(b Band) dense.Matrix[float64] {
	from, to := s.span(b)
	return s.parts.Part(0, from, s.parts.Rows, to-from)
}

// Cospectrum is the real part of the cross-spectrum, averaged over a band and shrunk.
func (s Spectrum) Cospectrum(b Band) []float64 {
	z := s.in(b)
	n, x := z.Rows, secondMoment(z, z.Columns, nil)
	rho, power := BandShrinkage(n, z.Columns), matrix.Power(x)
	floats.Scale(1-rho, x)
	for i := range n {
		x[i*n+i] += rho * power
	}
	return x
}

// BandShrinkage is greater where a band has few numbers for its channels. It is slight, and the same for every trial of
// one length: OAS would shrink a narrow band's weak sources away.
func BandShrinkage(channels, numbers int) float64 {
	const priorNumbers = 0.02 // to a channel
	return priorNumbers * float64(channels) / (priorNumbers*float64(channels) + float64(numbers))
}

func meanSquare(z [][]float64) (mean float64) {
	for _, channel := range z {
		mean += floats.Dot(channel, channel)
	}
	return mean / float64(len(z)*len(z[0]))
}

// Powers sums each bin's over the channels, each of which is first multiplied by its scale.
func (s Spectrum) Powers(scales []float64) []float64 {
	powers := make([]float64, s.parts.Columns/2)
	for channel, parts := range s.parts.AllRows() {
		for i, part := range parts {
			powers[i/2] += scales[channel] * scales[channel] * part * part
		}
	}
	return powers
}

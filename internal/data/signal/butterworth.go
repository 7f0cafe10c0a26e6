package signal

// This file designs Butterworth filters as SciPy's butter does: the poles of an analogue low-pass are moved to the band, and then
// to the unit disc by the bilinear transform.

import (
	"math"
	"math/cmplx"
)

// order is that of the low-pass prototype. A band has twice as many poles.
const order = 4

// A Section is the filter (B₀ + B₁ z⁻¹ + B₂ z⁻²) / (1 + A₁ z⁻¹ + A₂ z⁻²).
type Section struct{ B0, B1, B2, A1, A2 float64 }

// gainAt returns the section's gain at a frequency in radians per sample.
func (s Section) gainAt(angle float64) float64 {
	z := cmplx.Rect(1, -angle)
	polynomial := func(c0, c1, c2 float64) complex128 { return complex(c0, 0) + z*(complex(c1, 0)+z*complex(c2, 0)) }
	return cmplx.Abs(polynomial(s.B0, s.B1, s.B2) / polynomial(1, s.A1, s.A2))
}

// bandPass designs a band-pass filter, with edges in hertz. A low edge of 0 makes a low-pass filter, and a high edge at
// half the rate a high-pass filter.
func bandPass(low, high, rate float64) []Section {
	const nyquist = math.Pi
	switch from, to := warp(low, rate), warp(high, rate); {
	case low == 0 && 2*high >= rate:
		return nil
	case low == 0:
		return sections([3]float64{1, 2, 1}, 0, func(p complex128) []complex128 { return []complex128{p * complex(to, 0)} })
	case 2*high >= rate:
		return sections([3]float64{1, -2, 1}, nyquist, func(p complex128) []complex128 { return []complex128{complex(from, 0) / p} })
	default:
		return sections([3]float64{1, 0, -1}, centreOf(from, to), func(p complex128) []complex128 { return polesOfBand(p, from, to) })
	}
}

// bandStop designs a band-stop filter, with edges in hertz.
func bandStop(low, high, rate float64) []Section {
	from, to := warp(low, rate), warp(high, rate)
	zeros := [3]float64{1, -2 * math.Cos(centreOf(from, to)), 1}
	return sections(zeros, 0, func(p complex128) []complex128 { return polesOfBand(1/p, from, to) })
}

// warp returns the analogue frequency that the bilinear transform takes to a digital one.
func warp(hertz, rate float64) float64 { return math.Tan(math.Pi * hertz / rate) }

// centreOf returns the centre of a band in radians per sample, given its warped edges.
func centreOf(from, to float64) float64 { return 2 * math.Atan(math.Sqrt(from*to)) }

// polesOfBand solves s² − p (to − from) s + from·to = 0.
func polesOfBand(p complex128, from, to float64) []complex128 {
	half := p * complex((to-from)/2, 0)
	root := cmplx.Sqrt(half*half - complex(from*to, 0))
	return []complex128{half + root, half - root}
}

// sections returns a second-order section for each pole and its conjugate. moved maps a pole of the prototype to the
// analogue filter's poles. Each section has the same zeros, and a gain of 1 at the frequency passed.
func sections(zeros [3]float64, passed float64, moved func(p complex128) []complex128) (all []Section) {
	for k := range order / 2 {
		for _, s := range moved(cmplx.Rect(1, math.Pi*float64(2*k+1+order)/(2*order))) {
			z := (1 + s) / (1 - s)
			section := Section{zeros[0], zeros[1], zeros[2], -2 * real(z), real(z)*real(z) + imag(z)*imag(z)}
			gain := section.gainAt(passed)
			section.B0, section.B1, section.B2 = section.B0/gain, section.B1/gain, section.B2/gain
			all = append(all, section)
		}
	}
	return all
}

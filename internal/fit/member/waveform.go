package member

import "fmt"

// waveform borders the covariance with each channel's first cosine coefficients, which draw its shape. They are the first within the
// pass band, and never the constant one.
var waveform = kind{
	name:          "waveform",
	meaning:       "the covariance bordered by each channel's first cosine coefficients",
	fewestSamples: 4,
	variants: func(s *Sample) (all []Member) {
		numbers := s.cosinesInPass(s.Shortest)
		for _, count := range []int{12, 4, 32} {
			// A variant that is cut short stands for all the larger ones.
			if kept := min(count, len(numbers)); kept == count || kept > 0 && (count == 4 || 2*kept > count) {
				steps, rows := s.reduced(&Step{Op: Centred}, largestMatrix-kept)
				steps = steps.then(covariance(rows, s.Shortest)...).then(&Step{Op: Cosines, Numbers: numbers[:kept], Samples: s.grid()})
				all = append(all, Member{Coefficients: kept, Matrices: []Steps{steps.then(&Step{Op: Border})}})
			}
		}
		return all
	},
	describe:     func(m Member, _ Axes) string { return fmt.Sprintf("the waveform, in %d cosines", m.Coefficients) },
	counterpart:  Evoked,
	isTimeLocked: true,
}

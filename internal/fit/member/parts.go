package member

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// parts cuts a trial into consecutive parts, and borders each one's covariance with its mean.
var parts = kind{
	name:          "parts",
	meaning:       "the covariance and the mean of each of several consecutive parts",
	fewestSamples: 2 * shortestPart,
	variants: func(s *Sample) (all []Member) {
		for _, count := range []int{4, 2, 8} {
			if s.Shortest >= count*shortestPart {
				steps, rows := s.reduced(&Step{Op: Centred}, largestMatrix/2)
				all = append(all, inParts(s, steps, rows, count))
			}
		}
		if s.hasOffsets() && s.Shortest >= 4*shortestPart {
			steps, rows := s.withOffsets(largestMatrix / 2)
			all = append(all, inParts(s, steps, rows, 4))
			all[len(all)-1].Variant = withOffsets
		}
		return all
	},
	describe: func(m Member, _ Axes) string { return fmt.Sprintf("the trial in %d parts%s", m.Parts, m.offsetsNote()) },
	places: func(m Member, a Axes) []string {
		return lists.Map(lists.Range(0, len(m.Matrices)), func(part int) string {
			return a.stretch(float64(part)/float64(len(m.Matrices)), float64(part+1)/float64(len(m.Matrices)))
		})
	},
	counterpart:  Evoked,
	isTimeLocked: true,
}

// shortestPart has enough samples for a variance.
const shortestPart = 5

// withOffsets is the Variant that sees them, of a kind whose other variants do not.
const withOffsets = "offsets"

func (m Member) offsetsNote() string {
	return lists.Either(m.Variant == withOffsets, ", with its offsets", "")
}

func inParts(s *Sample, source Steps, rows, count int) Member {
	return Member{Parts: count, Shared: source, Matrices: lists.Map(lists.Range(0, count), func(part int) Steps {
		steps := Steps{{Op: Part, Index: part, Count: count, Samples: s.grid()}}
		return steps.then(covariance(rows, s.Shortest/count)...).then(borderedByMean()...)
	})}
}

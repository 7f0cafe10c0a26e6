package replay

import "math"

// FalseActivations looks at the answers that have seen nothing of any command's span, through their window or their smoothing.
// It returns how often a command begins among those, the share of them that are a command, and the seconds that they stand for.
// A command that goes on for several answers is one activation.
func (r Replay) FalseActivations() (count int, share, seconds float64) {
	var resting, commanding float64
	for _, run := range r.Runs {
		cues, heardUntil, last := run.Cues, math.Inf(-1), NoDecision
		for _, a := range run.Answers {
			for ; len(cues) > 0 && cues[0].Time < a.Time-rounding; cues = cues[1:] {
				if !r.isRest(cues[0].Class) {
					heardUntil = max(heardUntil, r.End(cues[0])+r.length()+max(0, r.Smooth-r.Step))
				}
			}
			if a.Time < heardUntil-rounding {
				last = NoDecision
				continue
			}
			class := r.Decision(a)
			if resting++; class != NoDecision && !r.isRest(class) {
				if commanding++; class != last {
					count++
				}
			}
			last = class
		}
	}
	return count, commanding / resting, resting * r.Step
}

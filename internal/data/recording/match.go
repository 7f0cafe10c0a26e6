package recording

// This file matches the channels of a source to those that a model was trained on.

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// SameRate reports whether two sampling rates agree to 0.1%, which allows for one that was measured or rounded.
func SameRate(a, b float64) bool { return math.Abs(a-b) <= 1e-3*b }

// A Match maps a source's channels to those that are wanted.
type Match struct {
	// Rows has each wanted channel's place in the source, and Factors what takes it to the wanted unit.
	Rows    []int
	Factors []float64
	// Warnings are warnings about wanted channels that are marked bad, are dead, or have another reference.
	Warnings []string
}

// MatchTo finds the wanted channels by name, or takes them all if none is named. It refuses another rate, or another kind of unit.
// A rate of 0 or an empty unit is not known, and fits any. Files and live streams both come through here.
func MatchTo(want Selection, have []Channel) (m Match, err error) {
	if m.Rows = lists.Range(0, len(have)); want.Channels != nil {
		if m.Rows, err = PositionsForModel(lists.Map(have, func(c Channel) string { return c.Name }), want.Channels); err != nil {
			return m, err
		}
	}
	picked := lists.Pick(have, m.Rows)
	if len(picked) == 0 {
		return m, errors.New("it has no channels")
	}
	// Sensors of several kinds, such as MEG beside EEG, have only their commonest unit on record.
	hasUnit := slices.ContainsFunc(picked, func(c Channel) bool { _, fits := conversion(c.Unit, want.Unit); return fits })
	for _, c := range picked {
		factor, fits := conversion(c.Unit, want.Unit)
		switch m.Factors = append(m.Factors, factor); {
		case !fits && !hasUnit:
			return m, fmt.Errorf("its samples are in %s, but the model's unit is %s; convert them, or train again", c.Unit, want.Unit)
		case c.Rate != 0 && want.Rate != 0 && !SameRate(c.Rate, want.Rate):
			return m, fmt.Errorf("its rate is %g Hz, but the model's is %g Hz; resample it, or train again with %s, which takes any rate",
				c.Rate, want.Rate, option.Resample)
		case c.WhyNoSignal == markedBad, c.WhyNoSignal == flat, c.WhyNoSignal == railed:
			m.Warnings = append(m.Warnings, fmt.Sprintf("the channel %q is %s, but it is needed and so is used", c.Name, c.WhyNoSignal))
		}
	}
	if have := picked[0].Reference; have != "" && want.Reference != "" && have != want.Reference {
		m.Warnings = append(m.Warnings, fmt.Sprintf("its channels' names give their reference as %s, "+
			"and those of the training data as %s. They are matched, but another reference changes every covariance; "+
			"give all recordings the same one if you can", have, want.Reference))
	}
	return m, checkOneRate(lists.Keep(picked, func(c Channel) bool { return c.Rate != 0 }))
}

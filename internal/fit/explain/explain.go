// Package explain says what tells some scored rows' classes apart, and puts what was run into a paragraph. Package train has public
// types of the same names, whose comments explain each field.
//
// It may import any package but internal/front, models, train and report.
package explain

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// An Explanation is what a View shows.
type Explanation struct {
	Points           [][2]float64
	Shares           [2]float64
	Class            []int
	Truth, Predicted [][]float64
	ROC              []Curve
	Reliability      Curve

	Channels    []string
	Kept        []int
	Patterns    []Pattern
	Withheld    string
	Sources     []Sources
	Connections []Connections
	Waveforms   []Waveform
	Spectra     []Curve
	Bands       [][2]float64
}

// A Pattern is whichever of a class's sources differs more.
type Pattern struct {
	Name     string
	Gains    []float64
	Stronger bool
}

// Explain takes whether the score's interval lies above chance.
func (v *View) Explain(env device.Env, isAboveChance bool) (*Explanation, error) {
	s, err := v.sample(env)
	if err != nil {
		return nil, err
	}
	x := &Explanation{Withheld: v.whyNoPatterns(isAboveChance), Kept: s.conditioning.Kept}
	x.Channels = lists.Pick(s.raw.Channels, x.Kept)
	x.Points, x.Shares = principalPlane(s.vectors)
	if v.Task.Regression {
		x.Truth, x.Predicted = s.Targets, lists.Pick(v.Outputs, s.rows)
	} else if x.Class = v.Task.Classes(s.Set); v.withOutputs() != nil {
		x.ROC, x.Reliability = v.rocCurves(v.withOutputs()), v.reliability(v.withOutputs())
	}
	x.findSources(v, s, true)
	if x.Withheld == "" && v.SeesWaveforms {
		x.Waveforms = s.waveforms()
	}
	if x.Withheld == "" && v.Bands != nil {
		x.Spectra = s.spectra(v.Bands)
		x.Bands = lists.Map(v.Bands, func(band [2]float64) [2]float64 { return [2]float64{band[0] * s.rate(), band[1] * s.rate()} })
	}
	return x, nil
}

// Sources is the part of Explain that needs no predictions.
func (v *View) Sources(env device.Env) (_ []Sources, err error) {
	defer message.Catch(&err)
	s, err := v.sample(env)
	if err != nil {
		return nil, err
	}
	x := &Explanation{}
	x.findSources(v, s, false)
	return x.Sources, nil
}

func (x *Explanation) findSources(v *View, s sample, isForReport bool) {
	const most = 40
	parts, units := v.partsAndUnits(s)
	isPair := !v.Task.Regression && len(v.Task.Outputs) == 2 // whose second class is the first turned round
	for output, name := range v.Task.Outputs {
		if output == most && !isForReport {
			return
		}
		c, pattern := s.contrastOf(output), Pattern{Name: name, Gains: make([]float64, s.Size)}
		whole := s.extremesOf(c, lists.Range(0, s.Len()))
		if whole != nil {
			end := floats.MaxIdx(lists.Map(whole.values[:], math.Abs))
			pattern.Gains, pattern.Stronger = s.relativeGains(whole.vectors[end]), whole.values[end] > 0
		}
		x.Patterns = append(x.Patterns, pattern)
		if whole == nil || x.Withheld != "" || output >= most {
			continue
		}
		sources := Sources{Name: name, Channels: s.channelNames()}
		if isPair && x.Sources != nil {
			sources.Strongest, sources.Weakest = x.Sources[0].Weakest.inverted(), x.Sources[0].Strongest.inverted()
		} else {
			both := s.sourcesOf(c, whole, parts, units)
			sources.Strongest, sources.Weakest = both[0], both[1]
		}
		if x.Sources = append(x.Sources, sources); isForReport && s.isConnectome() && (!isPair || output == 1) {
			x.Connections = append(x.Connections, Connections{name, s.connectionsOf(c)})
		}
	}
}

func (s Source) inverted() Source {
	s.PowerRatio = 1 / s.PowerRatio
	return s
}

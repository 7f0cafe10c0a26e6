package explain

// What else tells the classes apart: connections, evoked waveforms, and spectra.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
	"github.com/spdrmlr/spdrmlr/internal/data/signal"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// Connections are how much higher each correlation is in a class than in the others, or for a standard deviation more of a target.
type Connections struct {
	Name        string
	Differences [][]float64 // region by region
}

// A Waveform has each class's mean trial in one channel, in its own unit.
type Waveform struct {
	Channel string
	Classes []Curve
}

// isConnectome reports whether the matrices are correlations, or have many channels that are neither on the scalp nor
// sampled at a known rate.
func (s sample) isConnectome() bool {
	const many = 30
	if _, onScalp := recording.OnScalp(s.channelNames()); onScalp || s.raw.Bands > 0 || s.Windowing != nil {
		return false
	}
	isOne := func(power float64) bool { return math.Abs(power-1) < 1e-3 }
	return s.Size >= many || s.raw.Matrices != nil && lists.Count(linalg.Diagonal(s.raw.Matrices[0]), isOne) == s.raw.Size
}

func (s sample) connectionsOf(c contrast) [][]float64 {
	n, differences := s.Size, make([]float64, s.Size*s.Size)
	for row, weight := range c.weights(lists.Range(0, s.Len())) {
		x := s.Matrices[row]
		roots := lists.Map(linalg.Diagonal(x), math.Sqrt)
		for at, value := range x {
			differences[at] += weight * value / (roots[at/n] * roots[at%n])
		}
	}
	return slices.Collect(slices.Chunk(differences, n))
}

// trialsByClass names the first few classes or, for a regression, the thirds of the first target, and lists the rows of each.
// It is nil unless all rows are trials of one length.
func (s sample) trialsByClass() (names []string, rows [][]int) {
	const most = 8
	if lengths := stage.TrialLengths(s.raw); slices.Min(lengths) == 0 || slices.Min(lengths) < slices.Max(lengths) {
		return nil, nil
	}
	rows = s.Task.Contrasts(s.Set)
	if s.Task.Regression {
		return []string{"low " + s.Task.Outputs[0], "middle", "high"}[:len(rows)], rows
	}
	slices.SortStableFunc(rows, func(a, b []int) int { return len(b) - len(a) })
	rows = rows[:min(len(rows), most)]
	slices.SortFunc(rows, func(a, b []int) int { return s.Task.Class(s.Set, a[0]) - s.Task.Class(s.Set, b[0]) })
	return lists.Map(rows, func(own []int) string { return s.Labels[own[0]] }), rows
}

// rate is 1 where it is not known.
func (s sample) rate() float64 {
	if s.Windowing == nil {
		return 1
	}
	return s.Windowing.Rate
}

// waveforms takes the channels in which the classes' mean trials differ most, for the channel's power.
func (s sample) waveforms() (all []Waveform) {
	const shown = 4
	names, classes := s.trialsByClass()
	if classes == nil {
		return nil
	}
	means := lists.Map(classes, func(rows []int) [][]float64 {
		powers := lists.Map(lists.Pick(s.Matrices, rows), linalg.MeanDiagonal)
		return lists.Pick(signal.MeanTrial(lists.Pick(s.raw.Trials, rows), powers), s.conditioning.Kept)
	})
	offset, channels := 0, lists.Range(0, s.Size)
	if s.Windowing != nil {
		offset, _ = s.Windowing.Span()
	}
	times := lists.Map(lists.Range(offset, offset+len(means[0][0])), func(at int) float64 { return float64(at) / s.rate() })
	differences := lists.Map(channels, func(channel int) float64 {
		own := signal.Centred(lists.Column(means, channel))
		spreads := lists.Map(lists.Range(0, len(times)), func(t int) float64 { return stat.StdDev(lists.Column(own, t), nil) })
		return floats.Norm(spreads, 2) * s.conditioning.Scale[channel]
	})
	slices.SortStableFunc(channels, func(a, b int) int { return cmp.Compare(differences[b], differences[a]) })
	for _, channel := range channels[:min(len(channels), shown)] {
		w := Waveform{Channel: s.channelNames()[channel]}
		for class, name := range names {
			w.Classes = append(w.Classes, Curve{name, times, means[class][channel]})
		}
		all = append(all, w)
	}
	return all
}

// spectra have each class's power at each frequency, in decibels from the mean over the classes. They end a little above the bands.
func (s sample) spectra(bands [][2]float64) (curves []Curve) {
	names, classes := s.trialsByClass()
	for class, rows := range classes {
		decibels := linalg.Average(lists.Map(lists.Pick(s.raw.Trials, rows), func(trial [][]float64) []float64 {
			powers := signal.SpectrumOf(lists.Pick(trial, s.conditioning.Kept)).Powers(s.conditioning.Scale)
			return lists.Map(powers, func(power float64) float64 { return 10 * math.Log10(power) })
		}))
		step := 0.5 / float64(len(decibels)-1)
		end := min(len(decibels), 2+int(1.5*slices.Max(lists.Map(bands, func(band [2]float64) float64 { return band[1] }))/step))
		frequencies := lists.Map(lists.Range(1, end), func(bin int) float64 { return float64(bin) * step * s.rate() })
		curves = append(curves, Curve{names[class], frequencies, decibels[1:end]})
	}
	if curves != nil {
		mean := linalg.Average(lists.Map(curves, func(c Curve) []float64 { return c.Y }))
		for _, curve := range curves {
			floats.Sub(curve.Y, mean)
		}
	}
	return curves
}

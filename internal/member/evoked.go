package member

import (
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/dense"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// evoked is a fine waveform of the few sources in which the classes' mean trials differ most. All classes share the spatial filters,
// so there may be any number of them.
var evoked = kind{
	name:    "evoked",
	meaning: "the waveform under the spatial filters in which the classes' mean trials differ most",
	variants: func(s Shape) []Member {
		const mostCoefficients, fewestSamples = 64, 8
		if s.Shortest != s.Longest || s.Shortest < fewestSamples {
			return nil
		}
		count := min(mostCoefficients, s.Shortest/2)
		// Differences flatten a spectrum that falls, so that slow drifts do not choose the filters for a fast response.
		return []Member{{Sources: min(2, s.Channels), Coefficients: count}, {Sources: min(4, s.Channels), Coefficients: count, Differenced: true}}
	},
	sizes: func(m Member, _ int) []int {
		return lists.Either(min(m.Sources, m.Coefficients) > 0, []int{m.Sources + m.Coefficients}, nil)
	},
	matrices: func(m Member, t *Trial) [][]float64 {
		sources := m.differenced(dense.Product(dense.Stack[float64](m.Filters), t.samples))
		return [][]float64{m.bordered(m.covarianceOf(sources), sources)}
	},
	build: func(m Member, t Nodes) []*graph.Node {
		sources := signalgraph.Linear(signalgraph.Filtered(t.Samples, m.Filters), m.differences)
		return []*graph.Node{m.borderedNode(m.covarianceNode(sources), sources)}
	},
	describe: func(m Member, a Axes) string {
		return fmt.Sprintf("the evoked %s, %s", lists.Either(m.Differenced, "response's slope", "response"), m.detail(a))
	},
	learn:        learnFilters,
	counterpart:  always("evoked"),
	isTimeLocked: always(true),
}

func (m Member) differenced(samples signal.Samples) signal.Samples {
	if !m.Differenced {
		return samples
	}
	differences := dense.Zeros[float64](samples.Rows, samples.Columns-1)
	for i := range samples.Rows {
		floats.SubTo(differences.Row(i), samples.Row(i)[1:], samples.Row(i)[:differences.Columns])
	}
	return differences
}

func (m Member) differences(samples [][]float64) [][]float64 {
	return m.differenced(dense.Stack[float64](samples)).AllRows()
}

// learnFilters finds the leading generalised eigenvectors of the scatter of the classes' mean trials, against the signal's covariance.
// Each source gets a power of 1.
func learnFilters(m Member, classes [][]*Trial) (Member, error) {
	all := slices.Concat(classes...)
	const enoughTrials = 200 // for the mean of their covariances
	overall := m.steadied(matrix.Average(lists.Map(lists.Pick(all, lists.Sample(len(all), enoughTrials, 0)), func(t *Trial) []float64 {
		return signal.PlainCovariance(m.differenced(t.samples))
	})), 0)
	filters, err := signal.Xdawn(m.departures(classes), overall, m.Sources, 2*leastShrinkage*matrix.Power(overall))
	for _, filter := range filters {
		heard := matrix.Combine(slices.Collect(slices.Chunk(overall, len(filter))), filter)
		floats.Scale(1/math.Sqrt(floats.Dot(filter, heard)), filter)
	}
	for err == nil && len(filters) < m.Sources { // The signal has fewer dimensions than that.
		filters = append(filters, make([]float64, len(filters[0])))
	}
	m.Filters = filters
	return m, err
}

// departures sets side by side how each class's mean trial departs from that of all, times the root of the class's share.
func (m Member) departures(classes [][]*Trial) [][]float64 {
	means := lists.Map(classes, func(trials []*Trial) [][]float64 {
		samples := lists.Map(trials, func(t *Trial) [][]float64 { return [][]float64{t.samples.Data} })
		powers := lists.Map(trials, func(t *Trial) float64 { return matrix.Power(t.covariance) })
		mean := dense.Of(signal.MeanTrial(samples, powers)[0], trials[0].samples.Rows, trials[0].length()) // All channels are averaged as one.
		return signal.Centred(m.differenced(mean).AllRows())
	})
	shares := lists.Map(classes, func(trials []*Trial) float64 { return float64(len(trials)) })
	floats.Scale(1/floats.Sum(shares), shares)
	return lists.Map(lists.Range(0, len(means[0])), func(channel int) []float64 {
		own := lists.Column(means, channel)
		overall := matrix.Combine(own, shares)
		for class, mean := range own {
			floats.Sub(mean, overall)
			floats.Scale(math.Sqrt(shares[class]), mean)
		}
		return slices.Concat(own...)
	})
}

package member

import (
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// csp is the covariance of the few sources whose power differs most between the classes: common spatial patterns, for any number of
// classes. The tangent vector of many channels has so many entries that one source is lost among them.
var csp = kind{
	name:         "csp",
	meaning:      "the covariance under the spatial filters in which the classes' powers differ most",
	variants:     func(*Sample) []Member { return []Member{{}} },
	isOnlyByName: func(_ Member, s Shape) bool { return s.Channels <= 2*cspSources },
	learn:        learnCSP,
	describe:     named("the sources that differ most in power"),
	counterpart:  Plain,
}

// cspSources is the usual number of filters.
const cspSources = 4

func learnCSP(m Member, s *Sample, classes [][]int) Member {
	means := lists.Map(classes, func(rows []int) []float64 { return s.meanOf(rows, (*onHost).matrix) })
	white := whitener(pooled(means, classes))
	effects := lists.Map(departures(means, classes), func(departure []float64) linalg.Matrix[float64] {
		return linalg.Product(linalg.Product(white, linalg.Of(departure, s.Channels, s.Channels)), white.T())
	})
	filters := leadingFilters(white, effects, cspSources)
	m.Matrices = []Steps{Steps{{Op: Centred}, {Op: Mix, Matrix: filters}}.then(covariance(len(filters), s.Shortest)...)}
	return m
}

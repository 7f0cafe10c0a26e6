package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// Intervals returns the ends of a 95% interval for each score, and how they were found. It resamples whole
// groups where there are enough, as the matrices of one group are not independent.
func (e *Evaluation) Intervals() (low, high Scores, method string) {
	units, method := e.truth.groupRows(), "bootstrap over groups"
	if len(units) < defaultFolds {
		units, method = slices.Collect(slices.Chunk(lists.Range(0, e.Count), 1)), "bootstrap over matrices, taken as independent"
	}
	random, draws := rand.New(rand.NewPCG(0, 0)), make([]Scores, min(max(5_000_000/e.Count, 80), 1000))
	for i := range draws {
		var rows []int
		for range units {
			rows = append(rows, units[random.IntN(len(units))]...)
		}
		drawn := examples{outputs: e.truth.outputs, class: lists.Pick(e.truth.class, rows), values: lists.Pick(e.truth.values, rows)}
		draws[i] = drawn.scores(lists.Pick(e.outputs, rows))
	}
	low, high = e.Scores, e.Scores
	for field := range low.fields() {
		var values []Score
		for i := range draws {
			if value := *draws[i].fields()[field]; !value.IsZero() {
				values = append(values, value)
			}
		}
		if slices.Sort(values); values != nil {
			*low.fields()[field], *high.fields()[field] = values[len(values)/40], values[len(values)-1-len(values)/40]
		}
	}
	// Resampling sees no doubt in a perfect score, so accuracies get at least Wilson's interval.
	for field := range 2 {
		from, to := wilson(float64(*e.fields()[field]), float64(e.Count))
		*low.fields()[field], *high.fields()[field] = min(*low.fields()[field], from), max(*high.fields()[field], to)
	}
	return low, high, method
}

// fields has the two accuracies first.
func (s *Scores) fields() []*Score {
	return []*Score{&s.Accuracy, &s.BalancedAccuracy, &s.AUC, &s.LogLoss, &s.R2, &s.MAE}
}

func wilson(share, count float64) (low, high Score) {
	const z = 1.96
	centre, half := share+z*z/(2*count), z*math.Sqrt(share*(1-share)/count+z*z/(4*count*count))
	return Score((centre - half) / (1 + z*z/count)), Score((centre + half) / (1 + z*z/count))
}

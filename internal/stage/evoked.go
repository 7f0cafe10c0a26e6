package stage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// Evoked embeds a trial by how it goes with each class's mean trial, as for a P300: it stacks those, filtered by xDAWN,
// on the filtered trial, and takes the OAS covariance.
type Evoked struct {
	Filters   device.Array `json:"-"` // (filters, channels)
	Responses device.Array `json:"-"` // (filters, samples)
}

func init() {
	register(func() Stage { return &Evoked{} })
	embeddingKinds[WithEvoked] = embeddingKind{
		meaning: "the covariance of the classes' mean trials stacked on it, both under xDAWN filters",
		size: func(_ Embedding, channels, classes int) int {
			classes = min(classes, mostContrasts)
			return 2 * classes * min(channels, filtersToAClass(classes))
		},
		lacks: func(_ Embedding, shortest, longest int) string {
			return lists.Either(shortest < longest, "trials of one length", "")
		},
		fit:         fitEvoked,
		readsLabels: true,
	}
}

func filtersToAClass(classes int) int { return min(4, mostContrasts/classes) }

func fitEvoked(_ job.Env, _ Embedding, training *dataset.Set) (Stage, error) {
	overall := matrix.Average(training.Matrices)
	floor := 2 * leastShrinkage * matrix.Power(overall) // where the conditioning has put all that there is
	var filters, responses [][]float64
	classes := Contrasts(training)
	for _, rows := range classes {
		response := signal.MeanTrial(lists.Pick(training.Trials, rows), lists.Map(lists.Pick(training.Matrices, rows), matrix.Power))
		own, err := signal.Xdawn(response, overall, filtersToAClass(len(classes)), floor)
		if err != nil {
			return nil, err
		}
		filters, responses = append(filters, own...), append(responses, signal.Filtered(response, own)...)
	}
	asArray := func(rows [][]float64) device.Array { return device.Of(slices.Concat(rows...), len(rows), len(rows[0])) }
	return &Evoked{asArray(filters), asArray(responses)}, nil
}

// Name implements Stage.
func (*Evoked) Name() string { return WithEvoked }

// Arrays implements WithArrays.
func (e *Evoked) Arrays() map[string]*device.Array {
	return map[string]*device.Array{"filters": &e.Filters, "responses": &e.Responses}
}

// Size implements Stage.
func (e *Evoked) Size(n int) (int, error) {
	if len(e.Responses.Dims) != 2 || len(e.Responses.Data) == 0 || !slices.Equal(e.Filters.Dims, []int{e.Responses.Dims[0], n}) {
		return 0, errors.New("the filters do not fit their channels and responses")
	}
	return 2 * e.Filters.Dims[0], nil
}

// Kind implements Embedder.
func (*Evoked) Kind() string { return WithEvoked }

// Needs implements Embedder.
func (e *Evoked) Needs() string {
	return fmt.Sprintf("trials of exactly %d samples", e.Responses.Dims[1])
}

// Samples implements Embedder.
func (e *Evoked) Samples() int { return e.Responses.Dims[1] }

// Serves implements Selective.
func (e *Evoked) Serves(rows *dataset.Set) []bool {
	return lists.Map(TrialLengths(rows), func(samples int) bool { return samples == e.Responses.Dims[1] })
}

// Transform implements Stage.
func (e *Evoked) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	filters, responses := e.Filters.Rows(), e.Responses.Rows()
	return embed(env, rows, found, 2*len(filters), func(row int) ([]float64, error) {
		return dataset.OAS.Covariance(slices.Concat(responses, signal.Filtered(rows.Trials[row], filters)))
	})
}

// Build implements Graphical.
func (e *Evoked) Build(_ job.Env, in Nodes, _ person.ID) (Nodes, error) {
	sources := signalgraph.Filtered(in.Trials, e.Filters.Rows())
	responses := graph.BroadcastToShape(graph.InsertAxes(graph.ConstAs(sources, e.Responses.Rows()), 0), sources.Shape())
	return Nodes{Matrices: signalgraph.Covariance(ops.Join([]*graph.Node{responses, sources}, 1), string(dataset.OAS))}, nil
}

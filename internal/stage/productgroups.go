package stage

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A RecentredProduct is a Product with a reference for each of some groups. It serves only those.
type RecentredProduct struct {
	*Product
	Roster
	// Spread is that of the first matrix alone.
	Spread Spread `json:"spread"`
}

func init() { register(func() Stage { return &RecentredProduct{Product: &Product{}} }) }

// FitRecentredProduct finds the reference of each group, or of each session. With ofPeople, a group also gets the mean of its sessions'
// references, which serves a session that is new.
func FitRecentredProduct(env job.Env, g manifold.Geometry, sizes []int, training *dataset.Set, ofPeople bool) (*RecentredProduct, error) {
	r := &RecentredProduct{Product: newProduct(g, sizes), Roster: Roster{Sites: training.SharedSessions}}
	logs, err := r.logs(env, training.Matrices)
	if err != nil {
		return nil, err
	}
	names := Recordings(training)
	means := lists.Map(lists.Partition(names), func(rows []int) []float64 { return matrix.Average(lists.Pick(logs, rows)) })
	places, groups := lists.Number(names)
	if len(means) > 1 {
		r.Spread = r.spreadOf(logs, means, places)
	}
	for _, rows := range lists.Partition(lists.Either(ofPeople && len(training.Sessions) > 0, training.Groups, nil)) {
		groups = append(groups, training.Groups[rows[0]])
		means = append(means, matrix.Average(lists.Pick(means, lists.Distinct(lists.Pick(places, rows)))))
	}
	r.Groups, r.LogMeans = groups, device.Of(slices.Concat(means...), len(means), len(means[0]))
	return r, nil
}

// spreadOf takes log-Euclidean distances for those after whitening, which they are close to.
func (r *RecentredProduct) spreadOf(logs, means [][]float64, places []int) Spread {
	length := ops.Triangle(r.Sizes[0])
	between := func(a, b []float64) []float64 { return floats.SubTo(make([]float64, length), a[:length], b[:length]) }
	own := lists.Map(lists.Range(0, len(logs)), func(row int) []float64 { return between(logs[row], means[places[row]]) })
	return spreadOfLogs(own, lists.Map(somePairs(len(means)), func(pair [2]int) []float64 { return between(means[pair[0]], means[pair[1]]) }))
}

// ForGroups returns the stage that moves a group's mean to this one's reference. It knows no group yet.
func (p *Product) ForGroups() *RecentredProduct { return &RecentredProduct{Product: p.withMeans(nil)} }

func (p *Product) withMeans(means [][]float64) *Product {
	logMeans := device.Of(slices.Concat(means...), len(means), p.features())
	return &Product{Geometry: p.Geometry, Sizes: p.Sizes, Scales: p.Scales, LogMeans: logMeans, LogCentre: p.LogCentre}
}

// Name implements Stage.
func (*RecentredProduct) Name() string { return "recentred_product" }

// Size implements Stage.
func (r *RecentredProduct) Size(entries int) (int, error) { return r.sizeFor(entries, len(r.Groups)) }

// Knowing implements Recentrer.
func (r *RecentredProduct) Knowing(env job.Env, group string, rows *dataset.Set) (Stage, error) {
	logs, err := r.logs(env, rows.Matrices)
	if err != nil {
		return nil, err
	}
	names, means := r.adding([]string{group}, [][]float64{matrix.Average(logs)}, r.LogMeans)
	return &RecentredProduct{Product: r.withMeans(means), Roster: Roster{Groups: names, Sites: r.Sites}, Spread: r.Spread}, nil
}

// Transform implements Stage.
func (r *RecentredProduct) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	places := r.placesOf(rows)
	if found != nil {
		if err := r.check(env, rows, places, found); err != nil {
			return nil, err
		}
	}
	return r.transformAt(env, rows, places)
}

// check remarks on the groups whose first matrices are unlike those that gave their mean.
func (r *RecentredProduct) check(env job.Env, rows *dataset.Set, places []int, found *Findings) error {
	first := newProduct(r.Geometry, r.Sizes[:1])
	return r.remarkOnStrays(places, found, func(group []int) (bool, error) {
		witnesses := r.Spread.witnesses(group, found)
		if witnesses == nil {
			return false, nil
		}
		logs, err := first.logs(env, lists.Pick(rows.Matrices, witnesses))
		for _, v := range logs {
			floats.Sub(v, r.LogMeans.Row(places[group[0]])[:len(v)])
		}
		return r.Spread.areAstray(logs), err
	})
}

// Build implements Graphical, for a group that the stage serves.
func (r *RecentredProduct) Build(env job.Env, in Nodes, id person.ID) (Nodes, error) {
	return r.buildAt(env, in, r.placeOf(id))
}

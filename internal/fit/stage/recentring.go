package stage

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/person"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
	"github.com/spdrmlr/spdrmlr/internal/fit/riemann"
)

// WholeSet names the one group of data that has none.
const WholeSet = "training"

// Recentring moves each group's Fréchet mean G to one point H: X ← Fᵀ X F, with F = G^-½ H^½.
// It serves only the groups whose mean it holds. It is for the heads that take a matrix; an SPDRMLR has a RecentredProduct.
type Recentring struct {
	GroupIndex
	// Units has the training set's range of power, which is allowed around each group's own.
	Units  Units  `json:"units"`
	Spread Spread `json:"spread"`

	Means  device.Array `json:"-"` // (groups, n, n)
	Centre device.Array `json:"-"` // H; without it, the identity

	frames sync.Map // a group's place → its F
}

func init() { register(func() Stage { return &Recentring{} }) }

// FitRecentring finds the mean of each group, or of each session, which it will move to the identity.
func FitRecentring(env device.Env, training *dataset.Set) (Stage, error) {
	fitted, err := RecentringTo(device.Array{})(env, training)
	if err != nil {
		return nil, err
	}
	r := fitted.(*Recentring)
	sample, err := r.Transform(env, training.Subset(lists.Sample(training.Len(), enoughForASpread, 0)))
	if err != nil {
		return nil, err
	}
	logs, err := riemann.Logarithms(env, sample.Matrices, nil)
	if err != nil {
		return nil, err
	}
	r.Spread, err = spreadOf(env, logs, r.Means.Rows())
	return r, err
}

// RecentringTo is FitRecentring for another centre, without the Spread.
func RecentringTo(centre device.Array) Fitter {
	return func(env device.Env, training *dataset.Set) (Stage, error) {
		names := Recordings(training)
		groups := lists.Partition(names)
		means := make([][]float64, len(groups))
		err := env.Each(len(groups), runtime.GOMAXPROCS(0), func(env device.Env, i int) (err error) {
			means[i], err = riemann.MeanOfBlocks(env, lists.Pick(training.Matrices, groups[i]), training.Bands)
			return err
		})
		if err != nil {
			return nil, err
		}
		r := &Recentring{Units: *unitsOf(training), GroupIndex: GroupIndex{Sites: training.SharedSessions}, Centre: centre}
		return r.withMeans(lists.Distinct(names), means), nil
	}
}

// People returns whose each row is. Rows that have no groups and no sessions are the WholeSet's.
func People(rows *dataset.Set) []person.ID {
	if ids := person.All(rows.Groups, rows.Sessions, rows.SharedSessions); ids != nil {
		return ids
	}
	return slices.Repeat([]person.ID{{Group: WholeSet}}, rows.Len())
}

// Recordings names what each row is recentred with.
func Recordings(rows *dataset.Set) []string { return lists.Map(People(rows), person.ID.Name) }

// Name implements Stage.
func (*Recentring) Name() string { return "recentring" }

// Arrays implements WithArrays.
func (r *Recentring) Arrays() map[string]*device.Array {
	return map[string]*device.Array{"means": &r.Means, "centre": &r.Centre}
}

// Size implements Stage.
func (r *Recentring) Size(n int) (int, error) {
	if !slices.Equal(r.Means.Dims, []int{len(r.Groups), n, n}) || r.Centre.Data != nil && !slices.Equal(r.Centre.Dims, []int{n, n}) {
		return 0, fmt.Errorf("the means do not fit %d groups of %d×%[2]d matrices", len(r.Groups), n)
	}
	return n, nil
}

func (r *Recentring) describe(t *Traits) { t.Recentres, t.Groups, t.Centre = true, r.Groups, r.Centre }

// WithGroup implements Recentrer.
func (r *Recentring) WithGroup(env device.Env, group string, rows *dataset.Set) (Stage, error) {
	mean, err := riemann.MeanWithin(env, rows.Matrices, 1e-8)
	if err != nil {
		return nil, err
	}
	return r.withMeans([]string{group}, [][]float64{mean}), nil
}

// withMeans returns a copy that has these groups' means too, in place of any that they had.
func (r *Recentring) withMeans(groups []string, means [][]float64) *Recentring {
	names, all := r.adding(groups, means, r.Means)
	stacked := device.Stack(all, len(all), linalg.Side(all[0]))
	return &Recentring{GroupIndex: GroupIndex{Groups: names, Sites: r.Sites}, Units: r.Units, Spread: r.Spread, Means: stacked,
		Centre: r.Centre}
}

// Transform implements Stage.
func (r *Recentring) Transform(env device.Env, rows *dataset.Set) (*dataset.Set, error) {
	places, matrices := r.placesOf(rows), make([][]float64, rows.Len())
	groups := lists.Partition(places)
	err := env.InChunks(env, len(groups), 1, func(i, _ int) error {
		frame, err := r.frame(env, places[groups[i][0]])
		if err != nil {
			return err
		}
		moved, err := riemann.Congruence(env, lists.Pick(rows.Matrices, groups[i]), frame)
		for k, row := range groups[i] {
			matrices[row] = moved[k]
		}
		return err
	})
	return withMatrices(rows, matrices, rows.Size), err
}

// Check implements Checker. It remarks on the groups whose rows are unlike those that gave their mean.
func (r *Recentring) Check(env device.Env, rows *dataset.Set, found *Findings) error {
	places := r.placesOf(rows)
	return r.remarkOnMixUps(places, found, func(group []int) (bool, error) {
		if !r.Units.check(rows, group, linalg.MeanDiagonal(r.Means.Row(places[group[0]])), found) {
			return false, nil
		}
		some := r.Spread.rowsToJudge(group, found)
		if some == nil {
			return false, nil
		}
		recentred, err := r.Transform(env, rows.Subset(some))
		if err != nil {
			return false, err
		}
		logs, err := riemann.Logarithms(env, recentred.Matrices, nil)
		return r.Spread.isOtherSubject(logs), err
	})
}

func (r *Recentring) frame(env device.Env, place int) ([]float64, error) {
	if frame, known := r.frames.Load(place); known {
		return frame.([]float64), nil
	}
	frame, err := riemann.InvSqrt.Of(env, r.Means.Row(place))
	if err != nil {
		return nil, err
	}
	if r.Centre.Data != nil {
		root, err := riemann.Sqrt.Of(env, r.Centre.Data)
		if err != nil {
			return nil, err
		}
		frame = linalg.SquareProduct(frame, root)
	}
	r.frames.Store(place, frame)
	return frame, nil
}

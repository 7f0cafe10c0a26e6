package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// A foldResult is every candidate's outputs for one fold's held-out rows.
type foldResult struct {
	rows       []int
	candidates []Candidate
	outputs    [][][]float64
}

// search scores each family at each penalty out of fold, plain and perhaps recentred. It returns nothing
// for data that no fold can score.
func (e *engine) search(ctx context.Context, x examples, families []Candidate, recentre bool) ([]Candidate, error) {
	folds := x.folds(defaultFolds)
	results, passes := make([]foldResult, len(folds)), 1
	if recentre {
		passes = 2
	}
	advance := e.stage("searching", len(folds)*len(families)*passes)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(e.foldsAtOnce(x))
	for i, held := range folds {
		group.Go(func() (err error) {
			defer guard.Catch(&err)
			results[i], err = e.searchFold(ctx, x, held, families, recentre, advance)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	results = slices.DeleteFunc(results, func(r foldResult) bool { return r.rows == nil })
	if len(results) == 0 {
		e.warn(fmt.Sprintf("no fold can be scored, as no class is in two of them, so there is no search: the model is %s", families[0]))
		return nil, nil
	}
	candidates := results[0].candidates
	for i := range candidates {
		var rows []int
		var outputs [][]float64
		for _, r := range results {
			rows, outputs = append(rows, r.rows...), append(outputs, r.outputs[i]...)
		}
		candidates[i].score(x.subset(rows), outputs)
	}
	return candidates, nil
}

// foldsAtOnce lets one fold's features and compilations overlap another's steps, where memory allows.
func (e *engine) foldsAtOnce(x examples) int {
	const smallBytes = 32 << 20 // beyond this a single fold keeps every core busy
	if e.Devices > 1 || x.Bytes() > smallBytes {
		return 1
	}
	return max(1, min(defaultFolds, int(e.MaxMemory/(memoryOverhead*x.Bytes()))))
}

func (c *Candidate) score(x examples, outputs [][]float64) {
	s := x.scores(outputs)
	if c.Accuracy, c.LogLoss, c.R2 = s.Accuracy, s.LogLoss, s.R2; x.balanced {
		c.LogLoss = x.logLoss(outputs, x.coding().classWeights)
	}
}

func (e *engine) searchFold(ctx context.Context, x examples, held []int, families []Candidate, recentre bool, advance func()) (r foldResult, err error) {
	fitted := without(x.Len(), held)
	if held = x.scorable(fitted, held); len(held) == 0 {
		return r, nil
	}
	conditioning, err := e.conditioningOf(ctx, x.subset(fitted))
	if err != nil {
		return r, err
	}
	v, err := e.newView(ctx, x, conditioning, fitted, held)
	if err != nil {
		return r, err
	}
	r.rows = held
	if err := e.searchView(ctx, v, families, false, &r, advance); err != nil || !recentre {
		return r, err
	}
	if v, _, _, err = e.recentred(ctx, v); err != nil {
		return r, err
	}
	return r, e.searchView(ctx, v, families, true, &r, advance)
}

// scorable leaves out the held rows whose class the fitted rows lack. Their loss is large and arbitrary.
func (x examples) scorable(fitted, held []int) []int {
	if x.class == nil {
		return held
	}
	counts := x.subset(fitted).counts()
	return slices.DeleteFunc(slices.Clone(held), func(row int) bool { return counts[x.class[row]] == 0 })
}

// searchView learns a reference, which has a trainer of its own, while the other families are fitted.
func (e *engine) searchView(ctx context.Context, v *view, families []Candidate, recentred bool, r *foldResult, advance func()) error {
	fits, learning := make([][]fit, len(families)), errgroup.Group{}
	var held *design
	var err error
	for i := 0; i < len(families) && err == nil; i++ {
		c := families[i]
		if !c.LearnedReference {
			held, err = e.heldDesign(ctx, v, c.Geometry)
		}
		d := held
		fitFamily := func() (err error) {
			defer guard.Catch(&err)
			if c.LearnedReference {
				d, _, err = e.learnedDesign(ctx, d, c.Geometry)
			}
			if err == nil {
				fits[i], err = e.minimise(ctx, d, e.penalties()...)
				advance()
			}
			return err
		}
		switch {
		case err != nil:
		case recentred && c.Metric == manifold.AIM && i > 0 && families[i-1].Metric == manifold.LEM: // at the identity they are one
			fits[i] = fits[i-1]
			advance()
		case c.LearnedReference && e.foldsAtOnce(v.examples) > 1:
			learning.Go(fitFamily)
		default:
			err = fitFamily()
		}
	}
	if err := cmp.Or(learning.Wait(), err); err != nil {
		return err
	}
	for i, c := range families {
		for k, l2 := range e.penalties() {
			c.L2, c.Recentred = l2, recentred
			r.candidates, r.outputs = append(r.candidates, c), append(r.outputs, fits[i][k].held)
		}
	}
	return nil
}

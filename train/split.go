package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// A split is a network's training rows, and a view whose held-out rows decide when it stops.
type split struct {
	from source
	*view
}

// newSplit holds out the fold whose classes are mixed most like the whole. The view has all other rows too, unless they exceed memory.
func (e *engine) newSplit(ctx context.Context, x examples, c models.Conditioning, recentre bool) (s split, err error) {
	var fitted, held []int
	folds := x.folds(defaultFolds)
	slices.SortStableFunc(folds, func(a, b []int) int { return cmp.Compare(x.lopsidedness(b), x.lopsidedness(a)) })
	for _, fold := range slices.Backward(folds) {
		if fitted = without(x.Len(), fold); !x.alike(fitted) {
			if held = x.scorable(fitted, fold); len(held) > 0 {
				break
			}
		}
	}
	if len(held) == 0 {
		return s, errors.New("a network needs held-out matrices to stop on, and no class is in two folds; add data, or use --model rmlr")
	}
	if !e.exceedsMemory(x) {
		if s.view, err = e.newView(ctx, x, c, fitted, held); err == nil && recentre {
			s.view, _, _, err = e.recentred(ctx, s.view)
		}
		if err == nil {
			s.from = s.source()
		}
		return s, err
	}
	some, someHeld := lists.Pick(fitted, sample(len(fitted), e.capacity/2, e.Seed)), lists.Pick(held, sample(len(held), e.capacity/2, e.Seed))
	part, err := x.subset(slices.Concat(some, someHeld)).loaded()
	if err == nil {
		s.view, err = e.newView(ctx, part, c, lists.Range(0, len(some)), lists.Range(len(some), part.Len()))
	}
	if err == nil {
		s.from = diskSource(x, c, s.coding, fitted)
	}
	return s, err
}

// lopsidedness is how far the shares of the classes among some rows are from those among all.
func (x examples) lopsidedness(rows []int) (distance float64) {
	all := x.counts()
	for class, count := range x.subset(rows).counts() {
		distance += math.Abs(float64(count)/float64(len(rows)) - float64(all[class])/float64(x.Len()))
	}
	return distance
}

package score

import (
	"maps"
	"math"
	"slices"
)

// A Tally sums up outcomes in a few numbers, which is all that ranking candidates needs. Tallies of folds add up.
type Tally struct {
	count, hits float64
	classes     map[int]classTally
	targets     []targetTally
}

type classTally struct{ count, loss float64 }

type targetTally struct{ mean, squaredDeviations, squaredErrors float64 }

// TallyOf sums up outcomes.
func TallyOf(outcomes []Outcome) (t Tally) {
	for _, o := range outcomes {
		for k, truth := range o.Truth {
			miss := o.Estimate[k] - truth
			t.addTarget(k, targetTally{mean: truth, squaredErrors: o.SampleWeight * miss * miss}, o.SampleWeight)
		}
		if o.Truth == nil {
			t.addClass(o.Class, classTally{o.SampleWeight, o.SampleWeight * o.Loss})
			t.hits += o.SampleWeight * o.hit()
		}
		t.count += o.SampleWeight
	}
	return t
}

// Add takes in another tally.
func (t *Tally) Add(other Tally) {
	for k, target := range other.targets {
		t.addTarget(k, target, other.count)
	}
	for class, of := range other.classes {
		t.addClass(class, of)
	}
	t.count += other.count
	t.hits += other.hits
}

func (t *Tally) addClass(class int, more classTally) {
	if t.classes == nil {
		t.classes = map[int]classTally{}
	}
	t.classes[class] = classTally{t.classes[class].count + more.count, t.classes[class].loss + more.loss}
}

// addTarget joins two variances as Chan, Golub and LeVeque do, which does not cancel.
func (t *Tally) addTarget(k int, more targetTally, count float64) {
	if k == len(t.targets) {
		t.targets = append(t.targets, targetTally{})
	}
	target := &t.targets[k]
	gap, share := more.mean-target.mean, count/(t.count+count)
	target.mean += gap * share
	target.squaredDeviations += more.squaredDeviations + gap*gap*t.count*share
	target.squaredErrors += more.squaredErrors
}

// Accuracy is NaN for a regression.
func (t Tally) Accuracy() float64 {
	if t.classes == nil {
		return math.NaN()
	}
	return t.hits / t.count
}

// LogLoss gives every class the same say, if balanced. It is NaN for a regression.
func (t Tally) LogLoss(balanced bool) float64 {
	var total, weight float64
	for _, class := range slices.Sorted(maps.Keys(t.classes)) { // in order, so that rounding repeats
		of := t.classes[class]
		if balanced {
			of = classTally{1, of.loss / of.count}
		}
		total, weight = total+of.loss, weight+of.count
	}
	return total / weight
}

// R2 is the mean over the targets. It is NaN for classes, and if some target does not vary.
func (t Tally) R2() float64 {
	var total float64
	for _, target := range t.targets {
		if target.squaredDeviations == 0 {
			return math.NaN()
		}
		total += 1 - target.squaredErrors/target.squaredDeviations
	}
	return total / float64(len(t.targets))
}

// Loss is what fits are compared by: the log-loss, or 1 − R².
func (t Tally) Loss(balanced bool) float64 {
	if t.classes == nil {
		return 1 - t.R2()
	}
	return t.LogLoss(balanced)
}

package train

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/ops"
)

// examples are a set with its labels as numbers.
type examples struct {
	*dataset.Set
	outputs  []string    // the classes, or the targets' names
	class    []int       // of each matrix; nil for regression
	values   [][]float64 // each matrix's targets; nil for classification
	balanced bool
}

const (
	maxClasses = 1000
	// Classes are weighted, unless the user says otherwise, once one has this many times another's matrices.
	imbalance = 4
)

func newExamples(set *dataset.Set, o Options) (x examples, warnings []string, err error) {
	x.Set = set
	if o.Task == regress {
		if x.values, err = targetsOf(set); err != nil {
			return x, nil, err
		}
		if x.outputs = set.TargetNames; len(x.outputs) != len(x.values[0]) {
			x.outputs = numberedTargets(len(x.values[0]))
		}
		return x, nil, nil
	}
	if x.outputs, err = classesOf(set); err != nil {
		return x, nil, err
	}
	x.class = indicesIn(x.outputs, set.Labels)
	warnings = lookAlikes(x.outputs)
	counts := x.counts()
	ratio := float64(slices.Max(counts)) / float64(slices.Min(counts))
	if x.balanced = o.ClassWeight == "balanced"; o.ClassWeight == "" && ratio >= imbalance {
		x.balanced = true
		warnings = append(warnings, fmt.Sprintf("the classes are unequal (%.0f:1), so they get balanced weights (--class-weight none turns that off); judge by balanced accuracy", ratio))
	}
	return x, warnings, nil
}

// lookAlikes warns of classes that may be one, typed in two ways.
func lookAlikes(classes []string) (warnings []string) {
	seen := map[string]string{}
	for _, class := range classes {
		plain := strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(class)), " "))
		if other, found := seen[plain]; found {
			warnings = append(warnings, fmt.Sprintf("the labels %q and %q differ only in letter case or spacing, and are taken as two classes", other, class))
		}
		seen[plain] = class
	}
	return warnings
}

func numberedTargets(count int) []string {
	names := []string{"target"}
	if count > 1 {
		names = nil
		for i := range count {
			names = append(names, fmt.Sprint("target", i))
		}
	}
	return names
}

// classesOf lists the labels in order, numbers by their value.
func classesOf(set *dataset.Set) ([]string, error) {
	if set.Labels == nil {
		return nil, fmt.Errorf("%s has %d numbers to each matrix: give --task regress to predict them, or one label to each matrix (the argmax of one-hot rows)", set.Name(), len(set.Targets[0]))
	}
	classes := distinct(set.Labels)
	numbers, fractions := 0, 0
	for _, class := range classes {
		if value, err := parseTarget(class); err == nil {
			if numbers++; value != math.Trunc(value) {
				fractions++
			}
		}
	}
	sparse := 2*len(classes) > set.Len() && len(classes) > 10
	switch {
	case len(classes) < 2:
		return nil, fmt.Errorf("%s has only the class %q; a classifier needs two or more", set.Name(), classes[0])
	case numbers == len(classes) && (sparse || len(classes) > maxClasses || fractions > 0 && len(classes) > 20 || len(classes) > 20 && 5*len(classes) > set.Len()):
		return nil, fmt.Errorf("%s: the labels look continuous (%d values among %d matrices); give --task regress to predict them as numbers", set.Name(), len(classes), set.Len())
	case sparse || len(classes) > maxClasses:
		return nil, fmt.Errorf("%s has %d different labels among %d matrices, more like ids than classes (the limit is %d); choose the labels with --label-column or --y-key",
			set.Name(), len(classes), set.Len(), maxClasses)
	}
	return classes, nil
}

func distinct(names []string) []string {
	seen := map[string]bool{}
	for _, name := range names {
		seen[name] = true
	}
	order := func(name string) float64 {
		if value, err := parseTarget(name); err == nil {
			return value
		}
		return math.Inf(1)
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a, b)) })
}

// indicesIn returns each name's place in the list, which has them all.
func indicesIn(list, names []string) []int {
	places, indices := map[string]int{}, make([]int, len(names))
	for i, name := range list {
		places[name] = i
	}
	for i, name := range names {
		indices[i] = places[name]
	}
	return indices
}

func parseTarget(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !ops.Finite(value) {
		return 0, fmt.Errorf("has the target %q, which is no finite number; correct it, or remove the row", text)
	}
	return value, nil
}

func targetsOf(set *dataset.Set) ([][]float64, error) {
	for row, targets := range set.Targets {
		if len(targets) != len(set.Targets[0]) || slices.ContainsFunc(targets, func(value float64) bool { return !ops.Finite(value) }) {
			return nil, fmt.Errorf("%s has the targets %v, not %d finite numbers; correct them, or remove the row", set.Where(row), targets, len(set.Targets[0]))
		}
	}
	values := slices.Clone(set.Targets)
	for row, label := range set.Labels[:max(0, len(set.Labels)-len(values))] {
		value, err := parseTarget(label)
		if err != nil {
			return nil, fmt.Errorf("%s %w", set.Where(row), err)
		}
		values = append(values, []float64{value})
	}
	return values, nil
}

func (x examples) subset(rows []int) examples {
	x.Set, x.class, x.values = x.Subset(rows), lists.Pick(x.class, rows), lists.Pick(x.values, rows)
	return x
}

func (x examples) loaded() (_ examples, err error) {
	x.Set, err = x.Load()
	return x, err
}

func (x examples) counts() []int {
	counts := make([]int, len(x.outputs))
	for _, class := range x.class {
		counts[class]++
	}
	return counts
}

// alike holds when the rows share one label.
func (x examples) alike(rows []int) bool {
	return !slices.ContainsFunc(rows, func(row int) bool {
		if x.class != nil {
			return x.class[row] != x.class[rows[0]]
		}
		return !slices.Equal(x.values[row], x.values[rows[0]])
	})
}

// A coding turns labels into what the loss takes. It is fitted to training rows.
type coding struct {
	classWeights   []float64 // with a mean of 1 over those rows
	centre, spread []float64 // of each target
}

func (x examples) coding() (c coding) {
	if x.class != nil {
		counts := x.counts()
		present := len(slices.DeleteFunc(slices.Clone(counts), func(count int) bool { return count == 0 }))
		for _, count := range counts {
			weight := 1.0
			if x.balanced {
				weight = float64(x.Len()) / float64(present*max(count, 1))
			}
			c.classWeights = append(c.classWeights, weight)
		}
		return c
	}
	for k := range x.outputs {
		centre, spread := stat.PopMeanStdDev(column(x.values, k), nil)
		c.centre, c.spread = append(c.centre, centre), append(c.spread, cmp.Or(spread, 1))
	}
	return c
}

// encode writes a row's one-hot class or standardised targets, and returns the row's weight.
func (c coding) encode(into []float64, x examples, row int) float64 {
	if x.class != nil {
		into[x.class[row]] = 1
		return c.classWeights[x.class[row]]
	}
	for k, value := range x.values[row] {
		into[k] = (value - c.centre[k]) / c.spread[k]
	}
	return 1
}

// decoded turns rows of standardised targets back, in place. It leaves logits as they are.
func (c coding) decoded(outputs [][]float64) [][]float64 {
	for _, row := range outputs {
		for k := range c.centre {
			row[k] = row[k]*c.spread[k] + c.centre[k]
		}
	}
	return outputs
}

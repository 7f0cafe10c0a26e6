package task

// The columns that may explain the labels in the matrices' place.

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
)

// A Confound is a column, with the way in which training rows have turned it into numbers: a numeric one is standardised,
// and a categorical one has a number for each of its levels, less that level's share.
type Confound struct {
	Name        string    `json:"name"`
	Categorical bool      `json:"categorical"`
	Levels      []string  `json:"levels,omitempty"`
	Means       []float64 `json:"means"`
	Spread      float64   `json:"spread,omitempty"`
}

// Confounds are several.
type Confounds []Confound

// These columns name something, even if they do it with numbers.
var namingColumn = regexp.MustCompile(`(?i)site|cent(er|re)|scanner|batch|hospital|cohort|(^|[_ .])(id|lab)$`)

// ConfoundsOf finds the named columns, and tells their kinds. Whole numbers of few values are taken to be codes.
func ConfoundsOf(set *dataset.Set, names []string) (all Confounds, err error) {
	const fewValues, mostLevels = 8, 200
	for _, name := range lists.Distinct(lists.Map(names, strings.TrimSpace)) {
		values := set.Column(name)
		if values == nil {
			return nil, message.BadOption(option.Confounds, name, "%s has no such column or key, only %s; %s adds a table",
				set.Name(), lists.Quote(slices.Sorted(maps.Keys(set.Covariates))), option.Covariates.File())
		}
		distinct := lists.Keep(lists.Distinct(values), func(value string) bool { return !isWordForMissing(value) && !isDeclared(set, value) })
		numbers := lists.Keep(lists.Map(distinct, numberOf), func(value float64) bool { return !math.IsNaN(value) })
		areCodes := len(distinct) <= fewValues && !slices.ContainsFunc(numbers, func(value float64) bool { return value != math.Trunc(value) })
		c := Confound{Name: name, Categorical: 2*len(numbers) <= len(distinct) || areCodes || namingColumn.MatchString(name)}
		if c.Categorical && len(distinct) > min(mostLevels, max(2, set.Len()/2)) {
			return nil, message.BadOption(option.Confounds, name, "it has %d levels among %d rows, more like ids than a confound; leave it out",
				len(distinct), set.Len())
		}
		all = append(all, c)
	}
	return all, nil
}

func (c Confound) refuse(set *dataset.Set, row int, value string) error {
	if isWordForMissing(value) {
		return message.BadRow(set, row, "has no %s, which the model needs; fill it in", c.Name)
	}
	return message.BadRow(set, row, "has the %s %q, which is no number; correct it, or declare it with %s", c.Name, value, option.Missing)
}

// levelOf lets 1.0 be 1, and M be m.
func levelOf(value string) string {
	if number, isNumber := table.Parse(value, true); isNumber {
		return format.Word(number, format.Epsilon64)
	}
	return strings.ToLower(strings.TrimSpace(value))
}

// FittedTo returns them with the levels, means and spreads of rows that have every value.
func (all Confounds) FittedTo(rows *dataset.Set) Confounds {
	return lists.Map(all, func(c Confound) Confound {
		values := rows.Column(c.Name)
		if !c.Categorical {
			mean, spread := stat.PopMeanStdDev(lists.Map(values, numberOf), nil)
			return Confound{Name: c.Name, Means: []float64{mean}, Spread: spread}
		}
		levels := lists.Map(values, levelOf)
		shares := lists.Map(lists.Partition(levels), func(same []int) float64 { return float64(len(same)) / float64(len(levels)) })
		return Confound{Name: c.Name, Categorical: true, Levels: lists.Distinct(levels), Means: shares}
	})
}

// LoneLevels warns of the levels that only one row has. Such a row cannot be corrected, and is most often a slip of the pen.
func (all Confounds) LoneLevels(set *dataset.Set) (warnings []string) {
	for _, c := range lists.Keep(all, func(c Confound) bool { return c.Categorical }) {
		values := set.Column(c.Name)
		lone := lists.Keep(lists.Partition(lists.Map(values, levelOf)), func(rows []int) bool { return len(rows) == 1 })
		if lone != nil {
			warnings = append(warnings, fmt.Sprintf("%s: only one row each has the %s %s; correct it if it is misspelt, or merge rare levels",
				set.Name(), c.Name, lists.Quote(lists.Pick(values, lists.Column(lone, 0)))))
		}
	}
	return warnings
}

// Width is how many numbers a row's confounds become, or −1 if they are not as FittedTo leaves them.
func (all Confounds) Width() (width int) {
	for _, c := range all {
		if len(c.Means) != max(1, len(c.Levels)) || c.Categorical != (len(c.Levels) > 0) {
			return -1
		}
		width += len(c.Means)
	}
	return width
}

// Names lists theirs.
func (all Confounds) Names() []string {
	return lists.Map(all, func(c Confound) string { return c.Name })
}

// Encoded is some rows' confounds as numbers. Where one is not known, its numbers are 0, which is the mean of training.
type Encoded struct {
	Rows   [][]float64
	Faults []error // of each row
	// Unseen counts the rows that have a level which training had not.
	Unseen int
}

// Encode fails if the set lacks a column.
func (all Confounds) Encode(set *dataset.Set) (e Encoded, err error) {
	e.Rows, e.Faults = make([][]float64, set.Len()), make([]error, set.Len())
	unseen := map[int]bool{}
	for _, c := range all {
		values := set.Column(c.Name)
		if values == nil {
			return e, message.BadData(set.Name(), "the model removes the confounds %s, and needs each row's %s; give it %s",
				lists.Quote(all.Names()), c.Name, option.AnyConfound)
		}
		for row, value := range values {
			numbers, level := make([]float64, len(c.Means)), slices.Index(c.Levels, levelOf(value))
			switch number := numberOf(value); {
			case level >= 0:
				numbers = lists.Map(c.Means, func(share float64) float64 { return -share })
				numbers[level]++
			case isWordForMissing(value) || isDeclared(set, value) || !c.Categorical && math.IsNaN(number):
				e.Faults[row] = c.refuse(set, row, value)
			case c.Categorical:
				unseen[row] = true
			case c.Spread > 0:
				numbers[0] = (number - c.Means[0]) / c.Spread
				if looksLikeCode(number) && math.Abs(numbers[0]) > farInSpreads {
					e.Faults[row], numbers[0] = c.refuse(set, row, ""), 0
				}
			}
			e.Rows[row] = append(e.Rows[row], numbers...)
		}
	}
	e.Unseen = len(unseen)
	return e, nil
}

// UnlikeTraining is empty unless the rows' values of a numeric confound seem to be in another unit. It goes on from "3 matrices".
func (c Confound) UnlikeTraining(rows *dataset.Set) string {
	// In standard deviations of the training values: no real cohort lies so far off, or lies well off and varies so little.
	const farOff, off, narrow, enough = 4, 1, 0.15, 8
	values := lists.Keep(lists.Map(rows.Column(c.Name), numberOf), func(value float64) bool { return !math.IsNaN(value) })
	if c.Categorical || values == nil || !(c.Spread > 0) {
		return ""
	}
	median := lists.Median(values)
	shift, spread := math.Abs(median-c.Means[0])/c.Spread, stat.PopStdDev(values, nil)/c.Spread
	if shift <= farOff && (shift <= off || spread >= narrow || len(lists.Distinct(values)) < enough) {
		return ""
	}
	return fmt.Sprintf("have a median %s of %.4g, where training had %.4g ± %.2g. If that is another unit, convert it, or else its "+
		"effect is removed wrongly", c.Name, median, c.Means[0], c.Spread)
}

// A run of one digit that lies so far from training's values is a code for a missing one.
const farInSpreads = 10

// Strata numbers the rows by their levels of all the categorical ones together. It is nil without any.
func (all Confounds) Strata(set *dataset.Set) []int {
	var keys []string
	for _, c := range lists.Keep(all, func(c Confound) bool { return c.Categorical }) {
		keys = append(keys, make([]string, set.Len()-len(keys))...)
		for row, value := range set.Column(c.Name) {
			keys[row] += levelOf(value) + "\x00"
		}
	}
	numbers, _ := lists.Number(keys)
	return numbers
}

// String is like "age (numeric), site (categorical)".
func (all Confounds) String() string {
	return strings.Join(lists.Map(all, func(c Confound) string {
		return fmt.Sprintf("%s (%s)", c.Name, lists.Either(c.Categorical, "categorical", "numeric"))
	}), ", ")
}

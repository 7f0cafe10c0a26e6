package task

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
)

// A Reading says how to take a set's labels.
type Reading struct {
	Regression bool
	// Skip leaves out the rows that lack a label or a group, instead of refusing them.
	Skip bool
	// Known are labels that are no codes for missing ones, whatever they look like: those that a model was trained on.
	Known []string
	// Confounds are needed as much as a label is.
	Confounds Confounds
}

// Labelled returns the rows that have a label, with a regression's labels as Targets, and warnings.
func (r Reading) Labelled(set *dataset.Set) (*dataset.Set, []string, error) {
	if err := set.Check(); err != nil {
		return nil, nil, err
	}
	if len(set.Labels) == 0 && len(set.Targets) == 0 {
		return nil, nil, set.CheckLabelled()
	}
	set, err := withoutWeightless(set)
	if err != nil {
		return nil, nil, err
	}
	labelled, gaps := *set, gaps{set: set, codes: make([]string, set.Len())}
	if r.Regression {
		targets, err := targetsOf(set)
		if err != nil {
			return nil, nil, err
		}
		labelled.Targets, labelled.Labels = targets, nil
		for k := range targets[0] {
			gaps.findAmongTargets(lists.Column(targets, k))
		}
	} else {
		gaps.findAmongClasses(r.Known)
	}
	gaps.findAmongNames("group", set.Groups)
	gaps.findAmongNames("session", set.Sessions)

	if err := gaps.findAmongConfounds(r.Confounds); err != nil {
		return nil, nil, err
	}
	present := lists.Where(set.Len(), func(row int) bool { return gaps.codes[row] == "" })
	if len(present) == set.Len() {
		return &labelled, gaps.allWarnings(), labelled.CheckLabelled()
	}
	if !r.Skip || present == nil {
		return nil, nil, gaps.refusal(present != nil)
	}
	return labelled.Subset(present), append(gaps.allWarnings(), "skipped: "+set.Name()+": "+gaps.describe()), nil
}

// targetsOf reads labels as numbers. One that is missing, or a code for that, is NaN.
func targetsOf(set *dataset.Set) ([][]float64, error) {
	for row, targets := range set.Targets {
		if len(targets) != len(set.Targets[0]) || len(targets) == 0 {
			return nil, message.BadRow(set, row, "has %d targets, where the first has %d", len(targets), len(set.Targets[0]))
		}
	}
	if len(set.Targets) > 0 {
		return set.Targets, nil
	}
	var marks table.Marks
	for _, label := range set.Labels {
		marks.See(label)
	}
	decimalComma, err := marks.DecimalComma(set.DecimalComma)
	if err != nil {
		return nil, message.BadData(set.Name(), "among the targets, %w", err)
	}
	targets := make([][]float64, set.Len())
	for row, label := range set.Labels {
		value, isNumber := table.Parse(label, decimalComma)
		if !isNumber && !isWordForMissing(label) && !isDoubtfulWord(label) && !isDeclared(set, label) {
			return nil, message.BadRow(set, row, "has the target %q, which is no number; correct it, or if it stands for a missing one, "+
				"declare it with %s", label, option.Missing)
		}
		targets[row] = []float64{value}
	}
	return targets, nil
}

// isDeclared takes any letter case, and any way of writing a number.
func isDeclared(set *dataset.Set, label string) bool {
	return slices.ContainsFunc(set.Missing, func(code string) bool {
		return strings.EqualFold(strings.TrimSpace(code), strings.TrimSpace(label)) || numberOf(code) == numberOf(label)
	})
}

// gaps gathers the rows that lack something.
type gaps struct {
	set      *dataset.Set
	codes    []string // what each row lacks, and how that is written; empty for a whole row
	guessed  bool     // some code was not declared
	met      []string // the declared codes that occur
	warnings []string
}

func (g *gaps) mark(what, code string, rows []int) {
	text := "no " + what
	if code != "" {
		text += fmt.Sprintf(" (the missing-value code %q)", code)
	}
	for _, row := range rows {
		g.codes[row] = text
	}
}

// weigh marks the rows of a value that is declared or plainly a code, and warns of one that may be.
func (g *gaps) weigh(what, value string, rows []int, suspicion suspicion) {
	trusting := slices.Contains(g.set.Missing, "")
	switch {
	case strings.TrimSpace(value) == "":
		g.mark(what, "", rows)
	case isDeclared(g.set, value):
		g.met = append(g.met, value)
		g.mark(what, value, rows)
	case suspicion == plain && !trusting:
		g.guessed = true
		g.mark(what, value, rows)
	case suspicion == possible && !trusting:
		g.warnings = append(g.warnings, fmt.Sprintf("%s: the %s %q, in %d of %d rows, may be a code for a missing value, and is taken "+
			"as a real one; if it is a code, give %s and %s",
			g.set.Name(), what, value, len(rows), g.set.Len(), option.Missing.Is(value), option.SkipBad))
	}
}

func (g *gaps) findAmongClasses(known []string) {
	classes := lists.Partition(g.set.Labels)
	names := lists.Distinct(g.set.Labels)
	numbers := lists.Map(names, numberOf)
	for i, rows := range classes {
		others := float64(g.set.Len()-len(rows)) / float64(len(classes)-1)
		rare := float64(len(rows)) <= others/2
		suspicion := suspicionOfClass(names[i], numbers, len(rows), rare)
		if slices.Contains(known, names[i]) {
			suspicion = none
		}
		g.weigh("label", names[i], rows, suspicion)
	}
}

func (g *gaps) findAmongTargets(values []float64) {
	isKnown := func(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
	for _, row := range lists.Where(len(values), func(row int) bool { return !isKnown(values[row]) }) {
		code := ""
		if len(g.set.Targets) == 0 {
			code = g.set.Labels[row]
		}
		g.met = append(g.met, code)
		g.mark("target", code, []int{row})
	}
	known := lists.Where(len(values), func(row int) bool { return isKnown(values[row]) })
	usual := usualRange(lists.Distinct(lists.Pick(values, known)))
	for _, rows := range lists.Split(known, values) {
		if len(rows) == 0 {
			continue
		}
		value := values[rows[0]]
		if suspicion := usual.suspicionOf(value, len(rows)); suspicion != none || g.set.Missing != nil {
			g.weigh("target", format.Word(value, format.Epsilon64), rows, suspicion)
		}
	}
}

func (g *gaps) findAmongNames(what string, names []string) {
	for _, rows := range lists.Partition(names) {
		name, suspicion := names[rows[0]], none
		if isWordForMissing(name) {
			suspicion = possible
		}
		if !math.IsNaN(numberOf(name)) && numberOf(name) >= 0 { // a label's code, such as 9, is as likely somebody's number
			continue
		}
		g.weigh(what, name, rows, suspicion)
	}
}

// allWarnings adds the declared codes that nothing has, which may be misspelt.
func (g *gaps) allWarnings() []string {
	warnings := g.warnings
	for _, code := range g.set.Missing {
		declared := &dataset.Set{Missing: []string{code}}
		if code != "" && !slices.ContainsFunc(g.met, func(value string) bool { return isDeclared(declared, value) }) {
			warnings = append(warnings, fmt.Sprintf("%s: no label or group has the code %q of %s", g.set.Name(), code, option.Missing))
		}
	}
	return warnings
}

// describe counts the rows that lack each thing, and names them.
func (g *gaps) describe() string {
	var parts []string
	for _, rows := range lists.Partition(g.codes) {
		if code := g.codes[rows[0]]; code != "" {
			parts = append(parts, fmt.Sprintf("%d of %d rows have %s: %s", len(rows), g.set.Len(), code, lists.Quote(lists.Map(rows, g.set.ID))))
		}
	}
	return strings.Join(parts, "; ")
}

func (g *gaps) refusal(someAreWhole bool) error {
	remedy := "; fill them in"
	if someAreWhole {
		remedy += fmt.Sprintf(", or leave those rows out with %s", option.SkipBad)
	}
	if g.guessed {
		remedy += fmt.Sprintf(". If that is a real value and no code, say that there are none with %s", option.Missing.Is(""))
	}
	return message.BadData(g.set.Name(), "%s%s", g.describe(), remedy)
}

package task

// This file writes the warnings about labels, groups and duplicate rows.

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// SimilarNameWarnings warns of labels, groups and sessions that differ only in letter case or spacing, and so may be one name
// typed in two ways.
func SimilarNameWarnings(set *dataset.Set) (warnings []string) {
	const most = 5 // More warnings of one kind would hide the others.
	for _, column := range []struct {
		what, takenAs string
		names         []string
	}{{"labels", "classes", set.Labels}, {"groups", "groups", set.Groups}, {"sessions", "sessions", set.Sessions}} {
		names := lists.Distinct(column.names)
		plain := lists.Map(names, func(name string) string {
			return strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(name)), ""))
		})
		for _, alike := range lists.Partition(plain) {
			if len(alike) > 1 && len(warnings) < most {
				warnings = append(warnings, fmt.Sprintf("the %s %s differ only in letter case or spacing, and are taken as %d %s",
					column.what, lists.Quote(lists.Pick(names, alike)), len(alike), column.takenAs))
			}
		}
	}
	return warnings
}

// SmallClassWarnings warns of the classes that have fewer rows than there are folds.
func (t Task) SmallClassWarnings(set *dataset.Set, folds int) (warnings []string) {
	const most = 5 // More warnings of one kind would hide the others.
	counts := t.Counts(set)
	tiny := lists.Where(len(counts), func(class int) bool { return counts[class] < folds })
	for _, class := range tiny[:min(len(tiny), most)] {
		warnings = append(warnings, fmt.Sprintf("the class %q has too few matrices (%d) for %d folds, so its score means little: "+
			"add more, or merge or remove it", t.Outputs[class], counts[class], folds))
	}
	if len(tiny) > most {
		warnings = append(warnings, fmt.Sprintf("%d more classes have too few matrices for %d folds", len(tiny)-most, folds))
	}
	return warnings
}

// DuplicateWarnings warns of the rows that repeat an earlier matrix. It examines only a set in memory.
func DuplicateWarnings(set *dataset.Set) []string {
	first, repeats := copiesIn(set)
	copies := lists.Where(len(first), func(row int) bool { return first[row] != row })
	if copies == nil {
		return nil
	}
	warning := fmt.Sprintf("%s: %d of %d matrices are duplicates of earlier ones (matrix %d repeats matrix %d); "+
		"no fold has a copy on both sides", set.Name(), len(copies), set.Len(), set.Place(copies[0]), set.Place(first[copies[0]]))
	if repeats != nil {
		later, earlier := set.Origins[repeats[0][0]].Recording, set.Origins[repeats[0][1]].Recording
		warning += ". " + later + lists.Either(later == earlier, " holds one run twice", " holds the same recording as "+earlier)
	}
	if len(repeats) > 1 {
		warning += fmt.Sprintf(", and %d more files repeat others", len(repeats)-1)
	}
	isRelabelled := func(row int) bool { return set.Labels != nil && set.Labels[row] != set.Labels[first[row]] }
	if relabelled := lists.Count(copies, isRelabelled); relabelled > 0 {
		warning += fmt.Sprintf(". %d of them have another label than their original", relabelled)
	}
	return []string{warning}
}

// OverlapWarnings warns of the rows of a test set that are in the training set too.
func OverlapWarnings(training, test *dataset.Set) ([]string, error) {
	trained, err := fingerprints(training)
	if err != nil {
		return nil, err
	}
	tested, err := fingerprints(test)
	if err != nil {
		return nil, err
	}
	seen := make(map[uint64]bool, len(trained))
	for _, mark := range trained {
		seen[mark] = true
	}
	count := lists.Count(tested, func(mark uint64) bool { return seen[mark] })
	if count = max(count, sharedTrials(training, test)); count == 0 {
		return nil, nil
	}
	return []string{fmt.Sprintf("%s: %d of its %d matrices are duplicates of ones in the training data, so the test "+
		"scores are too high; test on other data, or use %s", test.Name(), count, test.Len(), option.CrossValidate)}, nil
}

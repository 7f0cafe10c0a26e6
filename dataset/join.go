package dataset

// Joining a side table to the data by the ids that both have.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// A link is a column of a side table, with the data's ids of the same kind.
type link struct {
	theirs *field
	ours   []string
	// sure holds when both files call the ids by one name, or an option does.
	sure bool
}

// join puts a side table's rows in the order of the data's. wanted are its columns that are to be read.
// A table that shares no ids with the data stays as it is.
func (r *reading) join(side *sheet, wanted []*field) error {
	links, err := r.linksTo(side, wanted)
	if err != nil || links == nil {
		return err
	}
	first := links[0]
	ours, theirs := first.keys()
	if !sharesAny(ours, theirs) {
		return r.reportStrangers(side, first)
	}
	// Further ids, such as the session, tell one person's rows apart.
	for _, next := range links[1:] {
		if moreOurs, moreTheirs := next.keys(); disagreeing(theirs, wanted) >= 0 && sharesAny(moreOurs, moreTheirs) {
			ours, theirs = pairs(ours, moreOurs), pairs(theirs, moreTheirs)
		}
	}
	if slices.Equal(ours, theirs) {
		first.theirs.used = len(lists.Distinct(ours)) == len(ours)
		return nil
	}
	if row := disagreeing(theirs, wanted); row >= 0 && slices.Contains(ours, theirs[row]) {
		return fmt.Errorf("line %d gives %q another %s than an earlier line, and the rows are not in the data's order; "+
			"give both files a column that tells that subject's rows apart, such as session", side.lines[row], first.theirs.names[row],
			wanted[0].Key)
	}
	from := rowsOf(ours, theirs)
	r.set.note("%s is joined by %s", side.source, first.theirs.Key)
	if absent := lists.Where(len(from), func(row int) bool { return from[row] < 0 }); absent != nil {
		r.set.warn("%s has no row for the %s %s", side.source, first.theirs.Key, lists.Quote(lists.Distinct(lists.Pick(first.ours, absent))))
	}
	side.reorder(from)
	first.theirs.used = true
	return nil
}

// linksTo lists the ways to match a side table's rows, the best first.
func (r *reading) linksTo(side *sheet, wanted []*field) (links []link, err error) {
	own := lists.Keep(r.columns(), func(c column) bool { return c.from == r.sheets[0] })
	ownNamed := func(matches func(name string) bool) []string {
		if at := slices.IndexFunc(own, func(c column) bool { return matches(c.Key) }); at >= 0 {
			return own[at].names
		}
		return nil
	}
	add := func(isID func(name string) bool, sure bool, ours func(theirs *field) []string) {
		for _, f := range side.fields {
			isNew := !slices.ContainsFunc(links, func(l link) bool { return l.theirs == f })
			if isID(f.Key) && isNew && !slices.Contains(wanted, f) && ours(f) != nil {
				links = append(links, link{f, ours(f), sure})
			}
		}
	}
	sameName := func(f *field) []string {
		ours := ownNamed(func(name string) bool { return plainName(name) == plainName(f.Key) })
		if f.isNamed(FileColumn) && r.set.Origins != nil {
			return asListed(r.set.Origins, ours, lists.Distinct(f.names))
		}
		return ours
	}
	isChosen := func(name string) bool { return r.IDColumn != "" && strings.EqualFold(name, r.IDColumn) }
	namesPeople := func(name string) bool { return isChosen(name) || isPersonName(name) || plainName(name) == "id" }

	add(isChosen, true, sameName)
	add(isPersonName, true, sameName)
	add(namesPeople, r.IDColumn != "", func(*field) []string { return ownNamed(isChosen) })
	add(func(name string) bool { return isChosen(name) || isPersonName(name) }, false, func(*field) []string { return ownNamed(isPersonName) })
	add(func(name string) bool { return ownIDsName.MatchString(name) || strings.EqualFold(name, "file") }, true, sameName)
	add(isOccasionName, false, sameName)
	people := len(links)
	add(namesPeople, false, func(*field) []string { return ownNamed(namesPeople) })
	add(namesPeople, false, func(f *field) []string { return groupsAsIDs(r.set.Groups, f.names) })
	add(namesPeople, false, func(f *field) []string { return idsInFileNames(r.set.Files, f.names) })
	if people > 0 && people < len(links) && isOccasionName(links[0].theirs.Key) { // whose session it is comes first
		links = slices.Concat(links[people:], links[:people])
	}
	if r.IDColumn != "" && links == nil && len(side.fields) > 1 && !side.has(r.IDColumn) {
		return nil, message.BadOption(option.IDColumn, r.IDColumn, "there is no such column; %s", side.contents)
	}
	return links, nil
}

// groupsAsIDs returns the groups, unless a side table with a row for each of the data's names other things, such as
// the subjects where the groups are runs.
func groupsAsIDs(groups, theirs []string) []string {
	sorted := func(ids []string) []string { return slices.Sorted(slices.Values(ids)) }
	if len(theirs) != len(groups) || len(lists.Distinct(groups)) == len(groups) || slices.Equal(sorted(groups), sorted(theirs)) {
		return groups
	}
	return nil
}

// idsInFileNames returns the id that each path has between its separators, as sub-01/sub-01_rest.tsv has sub-01,
// or nil unless most paths have exactly one.
func idsInFileNames(files, ids []string) []string {
	known := map[string]bool{}
	for _, id := range ids {
		known[id] = true
	}
	found := lists.Map(files, func(file string) string {
		words := strings.FieldsFunc(strings.TrimSuffix(file, path.Ext(file)), func(r rune) bool { return strings.ContainsRune(`/\_. `, r) })
		if among := lists.Distinct(lists.Keep(words, func(word string) bool { return known[word] })); len(among) == 1 {
			return among[0]
		}
		return file
	})
	if 2*lists.Count(found, func(id string) bool { return known[id] }) <= len(files) {
		return nil
	}
	return found
}

// keys are the two files' ids as they are matched: as they stand or, if more then match, in any letter case and without BIDS's sub-.
func (l link) keys() (ours, theirs []string) {
	loose := func(id string) string { return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(id)), "sub-") }
	matched := func(ours, theirs []string) int {
		return lists.Count(rowsOf(ours, theirs), func(row int) bool { return row >= 0 })
	}
	ours, theirs = lists.Map(l.ours, loose), lists.Map(l.theirs.names, loose)
	if matched(ours, theirs) > matched(l.ours, l.theirs.names) {
		return ours, theirs
	}
	return l.ours, l.theirs.names
}

// rowsOf returns the first of their rows that has each of our ids, or −1.
func rowsOf(ours, theirs []string) []int {
	rows := map[string]int{}
	for row, id := range slices.Backward(theirs) {
		rows[id] = row + 1
	}
	delete(rows, "")
	return lists.Map(ours, func(id string) int { return rows[id] - 1 })
}

func sharesAny(ours, theirs []string) bool { return slices.Max(rowsOf(ours, theirs)) >= 0 }

func pairs(a, b []string) []string {
	return lists.Map(lists.Range(0, len(a)), func(row int) string { return a[row] + "\x00" + b[row] })
}

// disagreeing returns a row whose id an earlier row has too, with other values, or −1.
func disagreeing(ids []string, wanted []*field) int {
	for row, first := range rowsOf(ids, ids) {
		if first >= 0 && slices.ContainsFunc(wanted, func(f *field) bool { return f.names[row] != f.names[first] }) {
			return row
		}
	}
	return -1
}

// reportStrangers answers for two files whose ids have nothing in common.
func (r *reading) reportStrangers(side *sheet, l link) error {
	const shown = 3
	first := func(ids []string) []string { return ids[:min(len(ids), shown)] }
	text := fmt.Sprintf("none of its %s, such as %q, is among the data's ids, such as %q",
		l.theirs.Key, first(lists.Distinct(l.theirs.names)), first(lists.Distinct(l.ours)))
	if l.sure || !sameParts(l.ours, l.theirs.names) {
		return fmt.Errorf("%s; write the ids alike in both files, or to take the rows in order, remove that column", text)
	}
	r.set.warn("%s: %s, so its rows are taken in order", side.source, text)
	return nil
}

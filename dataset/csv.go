package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

var (
	labelNames = []string{"label", "labels", "y", "class", "target"}
	groupNames = []string{"group", "groups"}
)

// readRows reads a table with one matrix to a row, or with the name of one's file.
func (r *reading) readRows(t *table) error {
	if err := r.refuseKeys(); err != nil {
		return err
	}
	if row := r.headerRow(t); row >= 0 {
		if err := t.takeHeader(row); err != nil {
			return err
		}
	}
	r.set.note("a table of %d rows, separated by %q", len(t.rows), t.separator)
	if t.skipped > 0 {
		r.set.note("lines above the table were skipped: %d", t.skipped)
	}
	taken, err := r.takeColumns(t)
	if err != nil {
		return err
	}
	file, err := t.column("file")
	if err != nil {
		return err
	}
	// Beside columns of values, a file column only says where they came from.
	values := valueColumns(t, append(taken, file))
	if file >= 0 && (r.Layout == "" && len(values) < 9 || r.filesExist(t.rows[0][file])) {
		return r.readFiles(t, file)
	}
	if len(values) == 0 {
		return fmt.Errorf("the table has no columns of numbers, and no column named file; it starts with %s", abbreviate(t.firstLine()))
	}
	if t.header != nil && len(values) < t.width() {
		others := slices.DeleteFunc(lists.Range(0, t.width()), func(column int) bool { return slices.Contains(values, column) })
		r.set.note("the columns %s are not matrix entries", abbreviate(lists.Pick(t.header, others)))
	}
	a, err := t.numbers(values)
	if err == nil {
		err = r.takeMatrices(a)
	}
	if err == nil && t.header != nil {
		r.set.Channels = channelsOf(lists.Pick(t.header, values), r.set.Size)
	}
	return err
}

func (t *table) firstLine() []string {
	if t.header != nil {
		return t.header
	}
	return t.rows[0]
}

// headerRow returns the row that names the columns, or −1.
func (r *reading) headerRow(t *table) int {
	known := slices.Concat([]string{"label", "group", "file"}, strings.Split(r.LabelColumn, ","), []string{r.GroupColumn})
	for i, row := range t.rows[:min(len(t.rows), 10)] {
		if slices.ContainsFunc(row, func(cell string) bool {
			return cell != "" && slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, cell) })
		}) {
			return i
		}
	}
	if t.startsWithHeader() {
		return 0
	}
	return -1
}

// startsWithHeader holds when words stand over columns of numbers, or the 0, 1, 2, … that pandas writes.
func (t *table) startsWithHeader() bool {
	first, last := t.rows[0], t.rows[len(t.rows)-1]
	words, counted := 0, 0
	for i, cell := range first {
		switch {
		case cell == strconv.Itoa(counted):
			counted++
		case !isNumber(cell) && !isMissing(cell) && (isNumber(last[i]) || isMissing(last[i]) || len(t.rows) == 1):
			words++
		}
	}
	return 2*words >= filled(first) || counted > 1 && counted+words >= filled(first)
}

// takeColumns reads the labels, groups and sessions, and returns their columns.
func (r *reading) takeColumns(t *table) (taken []int, err error) {
	find := func(flag, chosen string, usual ...string) int {
		if chosen != "" {
			usual = []string{chosen}
		}
		column, problem := t.column(usual...)
		if problem == nil && column < 0 && chosen != "" {
			problem = fmt.Errorf("%s %s: there is no such column; the table starts with %s", flag, chosen, abbreviate(t.firstLine()))
		}
		taken, err = append(taken, column), cmp.Or(err, problem)
		return column
	}
	if column := find("--group-column", r.GroupColumn, groupNames...); column >= 0 {
		r.set.Groups = names(t.cells(column))
	}
	if !r.sessionsInFile() {
		if column := find("--recenter-by", r.RecenterBy); column >= 0 {
			r.set.Sessions = names(t.cells(column))
		}
	}
	var labels []int
	for name := range strings.SplitSeq(r.LabelColumn, ",") {
		if r.Labels != "" { // the column may be that file's
			if column, _ := t.column(name); column < 0 {
				name = ""
			}
		}
		labels = append(labels, find("--label-column", name, labelNames...))
	}
	if err != nil || labels[0] < 0 {
		r.set.whyNoLabels = fmt.Errorf("no column is named label; name one with --label-column, or give --labels FILE; the table starts with %s", abbreviate(t.firstLine()))
		return taken, err
	}
	return taken, r.takeLabelColumns(t, labels)
}

var digitRun = regexp.MustCompile(`\d+`)

// valueColumns returns the columns that hold matrix entries, in their order in the matrix.
func valueColumns(t *table, taken []int) []int {
	columns := slices.DeleteFunc(lists.Range(0, t.width()), func(column int) bool {
		return slices.Contains(taken, column) || t.isID(column) || t.isText(column)
	})
	if t.header == nil || len(columns) < 3 {
		return columns
	}
	// Where the names are numbered, as x0, x1, … are, a few plain words such as age are something else.
	numbered := slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return !digitRun.MatchString(t.header[column]) })
	patterns := map[string]bool{}
	for _, column := range numbered {
		patterns[strings.ToLower(digitRun.ReplaceAllString(t.header[column], "#"))] = true
	}
	if len(patterns) != 1 || 2*len(numbered) <= len(columns) {
		return columns
	}
	indices := make([][]int, t.width())
	for _, column := range numbered {
		for _, run := range digitRun.FindAllString(t.header[column], -1) {
			index, _ := strconv.Atoi(run)
			indices[column] = append(indices[column], index)
		}
	}
	// One number to a name gives the order. Two may be meant by rows or by columns, so only a reversal is undone.
	ascending := func(a, b int) int { return slices.Compare(indices[a], indices[b]) }
	if len(indices[numbered[0]]) == 1 || slices.IsSortedFunc(numbered, func(a, b int) int { return ascending(b, a) }) {
		slices.SortStableFunc(numbered, ascending)
	}
	return numbered
}

// channelsOf finds channel names in the header of one bare matrix, or in names such as C3-C3, C3-Cz, ….
func channelsOf(header []string, n int) (channels []string) {
	if len(header) == n && n > 1 {
		channels = header
	}
	if len(header) != n {
		for _, name := range header {
			if half := len(name) / 2; len(name) > 2 && name[:half] == name[half+1:] && strings.ContainsAny(name[half:half+1], "-_:|~ ./*") {
				channels = append(channels, name[:half])
			}
		}
	}
	if len(channels) != n || !slices.ContainsFunc(channels, func(name string) bool { return !isNumber(name) }) {
		return nil
	}
	return channels
}

package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// Whose each row of a recording is.

// FileColumn is the GroupsKey of rows whose groups are only their recordings.
const FileColumn = "file"

// identify puts what is known of each row into a sheet, as if a table held it, so that options and side tables work as for any file.
func (c *cutting) identify() error {
	paths := lists.Map(lists.Range(0, len(c.recordings)), c.pathOf)
	files := lists.Map(paths, filepath.Base)
	if len(lists.Distinct(files)) < len(files) {
		files = paths
	}
	own := &sheet{source: c.set.Source, noun: "column"}
	if c.labels != nil {
		own.fields = []*field{fieldOfText("label", c.labels)}
	}
	add := func(name string, values []string) (added bool) {
		if added = !slices.Contains(values, ""); added {
			own.fields = append(own.fields, fieldOfText(name, lists.Pick(values, c.from)))
		}
		return added
	}
	groups := FileColumn
	if add("participant_id", lists.Map(c.recordings, func(r *Recording) string { return r.Subject })) {
		groups = "participant_id"
	}
	if add("session", lists.Map(c.recordings, func(r *Recording) string { return r.Session })) {
		c.RecenterBy = cmp.Or(c.RecenterBy, "session")
	}
	add("task", lists.Map(c.recordings, func(r *Recording) string { return r.Task }))
	add(FileColumn, files)
	c.inherited = c.participants(own)
	own.contents = "a recording's rows have " + strings.Join(lists.Map(own.fields, func(f *field) string { return f.Key }), ", ")
	if c.sheets[0] = own; !c.NoGroups && c.Groups == "" {
		c.GroupColumn = cmp.Or(c.GroupColumn, groups)
	}
	if err := c.identifyRows(); err != nil {
		return err
	}
	if c.IDColumn == "" && c.set.Times != nil {
		idOf := func(row int) string { return fmt.Sprintf("%s@%.3f", files[c.from[row]], c.set.Times[row]) }
		c.set.IDs = lists.Map(lists.Range(0, len(c.from)), idOf)
	}
	if tasks := lists.Distinct(c.set.Covariates["task"]); len(tasks) > 1 && c.Windowing == nil && c.set.Times != nil {
		c.set.warn("%s: the trials of the tasks %s are pooled; to study one task, name only its files", c.set.Name(), lists.Quote(tasks))
	}
	return nil
}

// participants returns the columns of BIDS's participants.tsv as a sheet, or nil. One that is to be the label goes into the rows' own.
func (c *cutting) participants(own *sheet) *sheet {
	var names []string
	for _, r := range c.recordings {
		names = lists.Distinct(append(names, slices.Sorted(maps.Keys(r.participant))...))
	}
	if names == nil {
		return nil
	}
	s := &sheet{source: "participants.tsv", noun: "column", contents: "participants.tsv has " + lists.Quote(names)}
	for _, name := range names {
		f := fieldOfText(name, lists.Map(c.from, func(index int) string { return c.recordings[index].participant[name] }))
		if c.Labels == "" && f.isNamed(c.LabelColumn) && !own.has(name) {
			own.fields = append(own.fields, f)
		} else {
			s.fields = append(s.fields, f)
		}
	}
	return s
}

// asListed returns each row's recording as a side table lists it, by its name or by any longer end of its path.
func asListed(origins []Origin, ours, listed []string) []string {
	names := slices.Clone(ours)
	for _, rows := range lists.Partition(lists.Map(origins, func(o Origin) string { return o.Recording })) {
		whole, _ := filepath.Abs(origins[rows[0]].Recording) // Without a working folder only the name matches.
		ends := lists.Keep(listed, func(entry string) bool {
			return strings.HasSuffix("/"+filepath.ToSlash(whole), path.Clean("/"+strings.ReplaceAll(entry, `\`, "/")))
		})
		for i := 0; i < len(rows) && ends != nil; i++ {
			names[rows[i]] = slices.MaxFunc(ends, func(a, b string) int { return len(a) - len(b) })
		}
	}
	return names
}

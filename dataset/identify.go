package dataset

// Giving each row its label, group, session, id and covariates, from the data's own file and from side files.

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// identifyRows goes in an order that matters: what is the label can be nothing else, and a side table may be joined by the groups.
func (r *reading) identifyRows() error {
	for _, step := range []func() error{
		r.checkOwnOptions, r.takeOwnLabels, r.takeOwnGroups, r.readGroupsFile, r.readLabelsFile, r.readCovariatesFile,
		r.inherit, r.takeSessions, r.takeGroupColumn, r.takeLabelsThatFit, r.takePeopleAsGroups, r.takeIDs,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	r.takeCovariates()
	return nil
}

func (r *reading) inherit() error {
	if r.inherited != nil {
		r.sheets = append(r.sheets, r.inherited)
	}
	return nil
}

// checkOwnOptions keeps an option that chooses nothing from passing unnoticed.
func (r *reading) checkOwnOptions() error {
	own := r.sheets[0]
	switch {
	case own.noun != "key" && r.YKey != "":
		return errNoKeys(option.YKey, r.YKey)
	case own.noun != "key" && r.GroupsKey != "":
		return errNoKeys(option.GroupsKey, r.GroupsKey)
	case own.noun == "key" && (r.LabelColumn != "" && r.Labels == "" || r.GroupColumn != "" && r.Groups+r.Labels+r.Covariates == ""):
		return fmt.Errorf("this is not a table: choose its arrays with %s and %s; %s", option.YKey, option.GroupsKey, own.contents)
	case own.noun == "" && r.LabelColumn != "" && r.Labels == "":
		r.set.warn("%s is ignored, as %s has no columns", option.LabelColumn, r.set.Name())
	case r.YKey != "" && r.Labels != "":
		r.set.warn("%s is ignored, as the labels come from %s", option.YKey, r.Labels)
	}
	return nil
}

func (r *reading) takeOwnGroups() error {
	own := r.sheets[0]
	if r.NoGroups || r.Groups != "" || r.GroupColumn != "" && !own.has(r.GroupColumn) {
		return nil
	}
	chosen, usual := cmp.Or(r.GroupsKey, r.GroupColumn), groupNames
	if r.Labels != "" && lists.HasFold(usual, r.LabelColumn) {
		usual = nil
	}
	f, err := own.find(option.GroupsKey, chosen, usual)
	if f == nil {
		return err
	}
	return r.takeGroups(own, f)
}

// takeGroupColumn looks in the side tables for a column that the data's own file lacks.
func (r *reading) takeGroupColumn() error {
	if r.GroupColumn == "" || r.set.Groups != nil {
		return nil
	}
	from, f, err := r.findAnywhere(option.GroupColumn, r.GroupColumn)
	if err != nil {
		return err
	}
	return r.takeGroups(from, f)
}

func (r *reading) takeGroups(from *sheet, f *field) (err error) {
	r.set.note("groups from the %s %s", from.noun, f.Key)
	r.set.GroupsKey = ""
	if from == r.sheets[0] {
		r.set.GroupsKey = f.Key
	}
	r.set.Groups, err = f.takeNames()
	return err
}

// findAnywhere returns the field that an option chose, from the first sheet that has it.
func (r *reading) findAnywhere(named option.Option, chosen string) (*sheet, *field, error) {
	from := r.sheets[max(0, slices.IndexFunc(r.sheets, func(s *sheet) bool { return s.has(chosen) }))]
	if from.noun == "" {
		return nil, nil, message.BadOption(named, chosen, "the data has no keys or columns, and no side table has that one")
	}
	f, err := from.find(named, chosen, nil)
	return from, f, err
}

func (r *reading) takeSessions() error {
	if r.RecenterBy == "" {
		return nil
	}
	if info, err := os.Stat(r.RecenterBy); err == nil && info.Mode().IsRegular() {
		r.set.Sessions, err = r.readNamesFile(sideFile{what: "sessions", path: r.RecenterBy, usual: sessionNames})
		return err
	}
	from, f, err := r.findAnywhere(option.RecenterBy, r.RecenterBy)
	if err != nil {
		return err
	}
	r.set.note("sessions from the %s %s", from.noun, f.Key)
	r.set.SessionsKey = r.RecenterBy
	r.set.Sessions, err = f.takeNames()
	return err
}

// A column is a field that has a value for every row.
type column struct {
	*field
	from *sheet
}

// columns lists those of all sheets. A field that cannot be read is none.
func (r *reading) columns() (all []column) {
	for _, s := range r.sheets {
		for _, f := range s.fields {
			if !f.hasValueForEach(r.set.Len()) {
				continue
			}
			if _, err := f.read(); err == nil {
				all = append(all, column{f, s})
			}
		}
	}
	return all
}

func (c column) repeats() bool { return len(lists.Distinct(c.names)) < len(c.names) }

// takePeopleAsGroups keeps one person's rows out of two folds, where the file says who is who but names no groups.
// A column that is only called group, and holds the diagnosis, gives way to the people too.
func (r *reading) takePeopleAsGroups() error {
	s := r.set
	chosen := r.Groups+r.GroupsKey+r.GroupColumn != ""
	if r.NoGroups || chosen || s.Groups != nil && !sameParts(s.Groups, s.Labels) {
		return nil
	}
	people := r.peopleColumn()
	if people == nil {
		return nil
	}
	if s.Groups != nil {
		s.warn("%s: the groups in %s only repeat the label, so they are set aside", s.Name(), s.GroupsKey)
	}
	if count := len(lists.Distinct(people.names)); count > 1 && count < s.Len() {
		s.warn("%s: the %s %q names %d subjects in %d rows, so it is taken as the groups, which no fold splits (%s opts out)",
			s.Name(), people.from.noun, people.Key, count, s.Len(), option.NoGroups)
	}
	return r.takeGroups(people.from, people.field)
}

// peopleColumn returns an unused column of ids in which someone has several rows, or nil.
func (r *reading) peopleColumn() *column {
	repeating := lists.Keep(r.columns(), func(c column) bool {
		known := lists.Keep(c.names, func(name string) bool { return name != "" })
		return !c.used && len(lists.Distinct(known)) < len(known) && !sameParts(c.names, r.set.Labels)
	})
	for _, namesPeople := range []func(c column) bool{
		func(c column) bool { return isPersonName(c.Key) },
		func(c column) bool { return r.IDColumn != "" && c.isNamed(r.IDColumn) || plainName(c.Key) == "id" },
	} {
		if at := slices.IndexFunc(repeating, namesPeople); at >= 0 {
			return &repeating[at]
		}
	}
	// People of one row each are groups only beside sessions, which are then their sites and not one person's days.
	once := lists.Keep(r.columns(), func(c column) bool { return !c.used && isPersonName(c.Key) && !c.repeats() })
	if once != nil && r.set.Sessions != nil {
		return &once[0]
	}
	return nil
}

// sameParts holds when two columns divide the rows in just the same way.
func sameParts(a, b []string) bool {
	numbersA, _ := lists.Number(a)
	numbersB, _ := lists.Number(b)
	return slices.Equal(numbersA, numbersB)
}

// takeIDs prefers a column that tells every row from every other.
func (r *reading) takeIDs() error {
	if r.IDColumn != "" {
		_, f, err := r.findAnywhere(option.IDColumn, r.IDColumn)
		if err == nil {
			r.set.IDs, err = f.takeNames()
		}
		return err
	}
	columns := r.columns()
	for _, serves := range []func(c column) bool{
		func(c column) bool { return isPersonName(c.Key) && !c.repeats() },
		func(c column) bool { return ownIDsName.MatchString(c.Key) && !c.repeats() },
		func(c column) bool { return isPersonName(c.Key) && strings.HasSuffix(plainName(c.Key), "id") },
		func(c column) bool {
			return isIDName(c.Key) && !c.repeats() && r.set.Files == nil && c.from == r.sheets[0]
		},
	} {
		if at := slices.IndexFunc(columns, serves); at >= 0 {
			r.set.IDs, columns[at].used = columns[at].names, true
			r.set.note("ids from the %s %q", columns[at].from.noun, columns[at].Key)
			return nil
		}
	}
	return nil
}

func (r *reading) takeCovariates() {
	s := r.set
	for _, c := range r.columns() {
		_, known := s.Covariates[c.Key]
		namesRows := slices.Equal(c.names, s.IDs) && !slices.Equal(c.names, s.Labels)
		if known || isIndexName(c.Key) || c.used && !namesRows {
			continue
		}
		if s.Covariates == nil {
			s.Covariates = map[string][]string{}
		}
		s.Covariates[c.Key] = c.names
	}
	for _, from := range r.sheets {
		for _, f := range from.unused() {
			if !isIndexName(f.Key) && !slices.Contains(s.Unused, f.Key) {
				s.Unused = append(s.Unused, f.Key)
			}
		}
	}
}

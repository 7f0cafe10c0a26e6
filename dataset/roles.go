package dataset

// This file decides which keys and columns are the labels, groups, sessions, ids and covariates.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// assignRoles gives each row its label, group, session, id and covariates. The order of the steps matters: a column
// that is the label can be nothing else, and a side table may be joined by the groups.
func (r *reader) assignRoles() error {
	for _, step := range []func() error{
		r.checkOwnOptions, r.takeOwnLabels, r.takeOwnGroups, r.readGroupsFile, r.readLabelsFile, r.readCovariatesFile,
		r.addParticipantTable, r.takeSessions, r.takeGroupColumn, r.takeLabelsThatFit, r.takeSubjectsAsGroups, r.takeIDs,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	r.takeCovariates()
	return nil
}

// addParticipantTable adds the columns of BIDS's participants.tsv after those of the side tables, which therefore take
// precedence.
func (r *reader) addParticipantTable() error {
	if r.participantTable != nil {
		r.metadata = append(r.metadata, r.participantTable)
	}
	return nil
}

// checkOwnOptions refuses, or warns of, an option that names a key or column in a file that has none.
func (r *reader) checkOwnOptions() error {
	own := r.metadata[0]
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

// findAnywhere returns the field that an option names, from the data's own file or else the first side table that has
// it.
func (r *reader) findAnywhere(named option.Option, chosen string) (*metadata, *field, error) {
	from := r.metadata[max(0, slices.IndexFunc(r.metadata, func(s *metadata) bool { return s.has(chosen) }))]
	if from.noun == "" {
		return nil, nil, message.BadOption(named, chosen, "the data has no keys or columns, and no side table has that one")
	}
	f, err := from.find(named, chosen, nil)
	return from, f, err
}

// A column is a field that has a value for every row, with the file that it comes from.
type column struct {
	*field
	from *metadata
}

// columns returns the columns of the data's own file and of all side tables. It skips fields that cannot be read.
func (r *reader) columns() (all []column) {
	for _, s := range r.metadata {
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

// repeats reports whether two rows have the same value.
func (c column) repeats() bool { return len(lists.Distinct(c.names)) < len(c.names) }

// takeIDs takes the ids from Options.IDColumn, or else from the likeliest column. It prefers one in which no value
// repeats.
func (r *reader) takeIDs() error {
	if r.IDColumn != "" {
		_, f, err := r.findAnywhere(option.IDColumn, r.IDColumn)
		if err == nil {
			r.set.IDs, err = f.takeNames()
		}
		return err
	}
	columns := r.columns()
	for _, serves := range []func(c column) bool{
		func(c column) bool { return isSubjectName(c.Key) && !c.repeats() },
		func(c column) bool { return ownIDsName.MatchString(c.Key) && !c.repeats() },
		func(c column) bool { return isSubjectName(c.Key) && strings.HasSuffix(plainName(c.Key), "id") },
		func(c column) bool {
			return isIDName(c.Key) && !c.repeats() && r.set.Files == nil && c.from == r.metadata[0]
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

// takeCovariates makes a covariate of every column that has no other role, and lists the unused fields. A column of ids
// is a covariate too.
func (r *reader) takeCovariates() {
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
	for _, from := range r.metadata {
		for _, f := range from.unused() {
			if !isIndexName(f.Key) && !slices.Contains(s.Unused, f.Key) {
				s.Unused = append(s.Unused, f.Key)
			}
		}
	}
}

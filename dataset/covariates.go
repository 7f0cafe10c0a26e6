package dataset

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
)

// Column returns what the rows have under a name, in any letter case: a covariate, or else the groups or the sessions.
// A struct's field is found by its own name. It is nil if there is none.
func (s *Set) Column(name string) []string {
	name = strings.TrimSpace(name)
	isNamed := func(key string) bool {
		return name != "" && (strings.EqualFold(key, name) || strings.HasSuffix(key, "."+name))
	}
	for _, key := range append([]string{name}, slices.Sorted(maps.Keys(s.Covariates))...) {
		if isNamed(key) && len(s.Covariates[key]) == s.Len() {
			return s.Covariates[key]
		}
	}
	switch {
	case isNamed(s.GroupsKey):
		return s.Groups
	case isNamed(s.SessionsKey):
		return s.Sessions
	}
	return nil
}

// readCovariatesFile joins a table whose columns have no part yet.
func (r *reader) readCovariatesFile() error {
	if r.Covariates == "" || r.Covariates == r.Labels || r.Covariates == r.Groups {
		return nil
	}
	r.set.note("covariates from %s", r.Covariates)
	return withFile(r.Covariates, func(file *io.SectionReader) error {
		t, err := table.Read(file, r.budget, false)
		if err != nil {
			return err
		}
		side := sideFile{what: "rows", length: r.set.Len()}
		if err := t.TakeHeader(max(0, side.headerRow(t, r.IDColumn))); err != nil {
			return err
		}
		s := metadataOfTable(r.Covariates, t, lists.Range(0, t.Width()))
		wanted := lists.Keep(s.fields, func(f *field) bool {
			return !isIDName(f.Key) && !lists.HasFold([]string{r.IDColumn, FileColumn}, f.Key)
		})
		if wanted == nil || slices.ContainsFunc(t.Header, table.IsNumber) {
			return errors.New("it needs a header that names its columns, such as participant_id, age and site")
		}
		for _, f := range wanted {
			if _, err := t.Column(f.Key); err != nil {
				return err
			}
		}
		if keys, err := r.joinKeys(s, wanted); err == nil && keys == nil {
			r.set.warn("%s has no column of ids in common with %s, so its rows are taken in order", r.Covariates, r.set.Name())
		}
		if err := r.join(s, wanted); err != nil {
			return err
		}
		r.metadata = append(r.metadata, s)
		return side.checkLength(len(wanted[0].names))
	})
}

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

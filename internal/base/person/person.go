// Package person says whose a row is, and finds what a model has stored for them: a mean, a classifier, or what is usual.
//
// It may import only internal/base.
package person

import (
	"cmp"
	"slices"
	"strings"
)

// An ID is a row's person and session. Either may be empty. The zero value is nobody that a model knows.
type ID struct {
	Group, Session string
	// IsSite holds where people share their sessions, as they share the sites of a study.
	IsSite bool
}

// All returns each row's, or nil for rows that have neither groups nor sessions.
func All(groups, sessions []string, areSites bool) (ids []ID) {
	for row := range max(len(groups), len(sessions)) {
		id := ID{IsSite: areSites}
		if row < len(groups) {
			id.Group = groups[row]
		}
		if row < len(sessions) {
			id.Session = sessions[row]
		}
		ids = append(ids, id)
	}
	return ids
}

const separator = "/"

// Name is what is stored under, and shown: the person, the session, or "person/session" where a row has both.
func (id ID) Name() string {
	if id.Session == "" || id.Group == "" || id.IsSite {
		return cmp.Or(id.Session, id.Group)
	}
	return id.Group + separator + id.Session
}

// An Index finds the place of what is stored for someone.
type Index map[string]int

// NewIndex takes the stored names in their order.
func NewIndex(names []string) Index {
	index := make(Index, len(names))
	for place, name := range names {
		index[name] = place
	}
	return index
}

// Find returns the place of a row's own session, or else of its person, or else −1. Another person's session of the same name is
// never found, and nor is a site that is named like the person.
func (x Index) Find(id ID) int {
	if place, known := x[id.Name()]; known {
		return place
	}
	if place, known := x[id.Group]; known && !id.IsSite {
		return place
	}
	return -1
}

// Parse reads a name that a user has typed. It is a session where it starts with one of the people and a slash.
func Parse(name string, people []string) ID {
	id := ID{Group: name}
	for _, known := range people {
		if session, is := strings.CutPrefix(name, known+separator); is && (id.Session == "" || len(known) > len(id.Group)) {
			id = ID{Group: known, Session: session}
		}
	}
	return id
}

// Complete returns the stored name that a typed one stands for, or nothing. A session alone will do only if all that is stored
// is one person's, since otherwise it could as well be a stranger's name.
func Complete(typed string, stored []string) string {
	if slices.Contains(stored, typed) {
		return typed
	}
	for _, name := range stored {
		owner, is := strings.CutSuffix(name, separator+typed)
		isAnothers := func(other string) bool { return other != owner && !strings.HasPrefix(other, owner+separator) }
		if is && !slices.ContainsFunc(stored, isAnothers) {
			return name
		}
	}
	return ""
}

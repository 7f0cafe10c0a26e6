// Package person identifies the subject and session of a row, and looks up what a model has stored for them, such as
// a mean or a classifier.
//
// It may import only internal/base.
package person

import (
	"cmp"
	"slices"
	"strings"
)

// An ID is a row's subject and session. Either may be empty. The zero value stands for an unseen subject.
type ID struct {
	Group, Session string
	// IsSite is true if subjects share their sessions, as they share the sites of a study.
	IsSite bool
}

// All returns the ID of each row, or nil if there are neither groups nor sessions.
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

// Name returns the name under which a model stores and shows the ID: the subject, the session, or "subject/session" if
// it has both. A site is named without the subject.
func (id ID) Name() string {
	if id.Session == "" || id.Group == "" || id.IsSite {
		return cmp.Or(id.Session, id.Group)
	}
	return id.Group + separator + id.Session
}

// An Index maps the names that a model has stored to their positions.
type Index map[string]int

// NewIndex returns the index of the stored names.
func NewIndex(names []string) Index {
	index := make(Index, len(names))
	for place, name := range names {
		index[name] = place
	}
	return index
}

// Find returns the position of an ID's own session, or else of its subject, or else −1. It never finds another
// subject's session of the same name, nor a site that is named like the subject.
func (x Index) Find(id ID) int {
	if place, known := x[id.Name()]; known {
		return place
	}
	if place, known := x[id.Group]; known && !id.IsSite {
		return place
	}
	return -1
}

// Parse returns the ID of a name that a user has typed. The name has a session if it starts with one of the known
// subjects and a slash. The longest such subject wins.
func Parse(name string, subjects []string) ID {
	id := ID{Group: name}
	for _, known := range subjects {
		if session, is := strings.CutPrefix(name, known+separator); is && (id.Session == "" || len(known) > len(id.Group)) {
			id = ID{Group: known, Session: session}
		}
	}
	return id
}

// Complete returns the stored name that a typed one stands for, or "". A session's name alone is enough only if all
// stored names are one subject's, since otherwise it could just as well name an unseen subject.
func Complete(typed string, stored []string) string {
	if slices.Contains(stored, typed) {
		return typed
	}
	for _, name := range stored {
		owner, is := strings.CutSuffix(name, separator+typed)
		isOtherSubject := func(other string) bool { return other != owner && !strings.HasPrefix(other, owner+separator) }
		if is && !slices.ContainsFunc(stored, isOtherSubject) {
			return name
		}
	}
	return ""
}

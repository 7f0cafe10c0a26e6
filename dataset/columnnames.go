package dataset

// What the usual names of keys and columns mean.

import (
	"regexp"
	"strings"
)

var (
	labelNames   = []string{"label", "labels", "y", "class", "target"}
	labelKeys    = []string{"y", "labels", "label"}
	groupNames   = []string{"groups", "group"}
	channelNames = []string{"name", "channel", "channels", "ch_names", "region", "label"}
	sessionNames = []string{"session", "sessions"}
)

// These match a name in lower case, without its struct, spaces or punctuation.
var (
	subjectName = regexp.MustCompile(
		`^((src|anon)?(participant|subject|subj|sub|patient|person|user|volunteer|individual|animal|speaker)s?` +
			`(ids?|idx|code|name|number|num|no|nr|key)?` +
			`|(pid|ptid|sid|rid|eid)s?)$`)
	occasionName = regexp.MustCompile(`^(session|ses|visit|run|scan|recording|trial|epoch)s?(ids?|number|num|no)?$`)
	punctuation  = regexp.MustCompile(`[^a-z0-9]`)
)

var (
	indexName  = regexp.MustCompile(`(?i)^(|#|idx|index|row|unnamed: \d+)$`)
	ownIDsName = regexp.MustCompile(`(?i:^(.*[_ .-])?ids?$)|[a-z](ID|Id)$`)
)

func plainName(name string) string {
	if name = strings.ToLower(name); !strings.HasSuffix(name, ".id") { // R turns a space into a point
		name = name[strings.LastIndex(name, ".")+1:]
	}
	return punctuation.ReplaceAllString(name, "")
}

// isSubjectName holds for participant_id, Subject, SUB_ID and their like.
func isSubjectName(name string) bool { return subjectName.MatchString(plainName(name)) }

// isOccasionName holds for session, run, trial and their like, which tell one person's rows apart.
func isOccasionName(name string) bool { return occasionName.MatchString(plainName(name)) }

// isIndexName holds for the column in which a program numbers the rows of a table.
func isIndexName(name string) bool { return indexName.MatchString(name) }

// isIDName holds for any column that counts or names the rows, and so measures nothing.
func isIDName(name string) bool {
	return isSubjectName(name) || isOccasionName(name) || isIndexName(name) || ownIDsName.MatchString(name)
}

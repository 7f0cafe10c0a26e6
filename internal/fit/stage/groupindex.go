package stage

import (
	"fmt"
	"slices"
	"sync"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/base/person"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// A GroupIndex lists the groups whose means a stage holds, in the order of those.
type GroupIndex struct {
	// Groups are named "group/session" where the rows have both.
	Groups []string `json:"groups"`
	// Sites is set if they are sessions that all groups share.
	Sites bool `json:"sites,omitempty"`

	indexed sync.Once
	index   person.Index
}

// placeOf returns someone's place among the Groups, or −1.
func (r *GroupIndex) placeOf(id person.ID) int {
	r.indexed.Do(func() { r.index = person.NewIndex(r.Groups) })
	id.IsSite = id.IsSite || r.Sites
	return r.index.Find(id)
}

func (r *GroupIndex) placesOf(rows *dataset.Set) []int { return lists.Map(People(rows), r.placeOf) }

// Serves implements Selective. Rows of no group are not taken for the WholeSet unasked.
func (r *GroupIndex) Serves(rows *dataset.Set) []bool {
	named := len(rows.Groups) > 0 || len(rows.Sessions) > 0
	return lists.Map(r.placesOf(rows), func(place int) bool { return named && place >= 0 })
}

// adding returns some groups and their means, followed by the stored ones that those do not replace.
func (r *GroupIndex) adding(groups []string, means [][]float64, stored device.Array) ([]string, [][]float64) {
	names, all := slices.Clone(groups), slices.Clone(means)
	for place, name := range r.Groups {
		if !slices.Contains(groups, name) {
			names, all = append(names, name), append(all, stored.Row(place))
		}
	}
	return names, all
}

// remarkOnMixUps names the groups whose rows seem to be another subject's. places has that of each row's group.
func (r *GroupIndex) remarkOnMixUps(places []int, found *Findings, isOtherSubject func(rows []int) (bool, error)) error {
	var doubtful []string
	count := 0
	for _, rows := range lists.Partition(places) {
		far, err := isOtherSubject(rows)
		if err != nil {
			return err
		}
		if far {
			doubtful, count = append(doubtful, r.Groups[places[rows[0]]]), count+len(rows)
		}
	}
	if doubtful != nil {
		slices.Sort(doubtful)
		found.Remarks.Add(Remark{"astray", count, fmt.Sprintf("lie far from the stored mean of their group (%s), about as far as "+
			"another subject's would. If this file numbers its subjects differently, give %s or rename them; if the sensors have moved, %s "+
			"stores "+
			"the new mean", lists.Quote(doubtful), option.NoGroups, option.Calibrate)})
	}
	return nil
}

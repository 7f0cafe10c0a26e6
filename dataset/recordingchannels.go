package dataset

// This file finds the channels that the options name, and those that several recordings share.

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// checkDropped refuses to drop a channel that none of the recordings has, since its name may be misspelt.
func checkDropped(recordings []*Recording, dropped []string) error {
	for _, name := range dropped {
		has := func(r *Recording) bool { return recording.IndicesAmong(r.source.Names(), []string{name}) != nil }
		if first := recordings[0]; !slices.ContainsFunc(recordings, has) {
			return message.BadOption(option.DropChannels, name, "%s has no channel %q; give an index from 0, or one of the names %s",
				first.name(), name, lists.Quote(first.source.Names()))
		}
	}
	return nil
}

// askedChannels returns the names in Options.Channels. For recordings that is either a file of names or a
// comma-separated list.
func (o Options) askedChannels() (names []string, err error) {
	if o.Channels == "" {
		return nil, nil
	}
	if _, err := os.Stat(o.Channels); err != nil {
		return lists.Map(strings.Split(o.Channels, ","), strings.TrimSpace), nil
	}
	err = withFile(o.Channels, func(file *io.SectionReader) error {
		t, err := table.Read(file, o.budget(), false)
		if err != nil {
			return err
		}
		if names = t.Cells(0); len(t.Rows) == 1 {
			names = t.Rows[0]
		}
		if lists.HasFold(channelNames, names[0]) {
			names = names[1:]
		}
		return nil
	})
	return names, err
}

// sharedChannels returns the channels that all the recordings have, in the first one's order. A recording that lacks
// half of the first one's channels is an error, since it probably names them in another way.
func sharedChannels(recordings []*Recording) (shared, warnings []string, err error) {
	shared, all := recordings[0].Channels, []string(nil)
	for _, r := range recordings {
		has := func(name string) bool { return isAmong(r.Channels, name) }
		if 2*lists.Count(recordings[0].Channels, has) <= len(recordings[0].Channels) {
			return nil, nil, message.BadData(r.name(), "its channels are %s, but those of %s are %s; name them "+
				"alike, or pick the shared "+
				"ones with %s", lists.Quote(r.Channels), recordings[0].name(), lists.Quote(recordings[0].Channels), option.Channels)
		}
		shared = lists.Keep(shared, has)
		all = append(all, lists.Keep(r.Channels, func(name string) bool { return !isAmong(all, name) })...)
	}
	lacking := lists.Keep(all, func(name string) bool { return !isAmong(shared, name) })
	if shared == nil {
		return nil, nil, message.BadData(recordings[0].name(), "none of its channels is good in all the other "+
			"recordings; leave out the worst")
	}
	if lacking != nil {
		warnings = []string{fmt.Sprintf("the channels %s are absent or bad in some recordings, so are left out of "+
			"all, and %d remain. To keep "+
			"a bad one, name the channels with %s, or interpolate it first, as MNE's interpolate_bads does; or "+
			"leave out the worst recordings", lists.Quote(lacking), len(shared), option.Channels)}
	}
	return shared, warnings, nil
}

// isAmong reports whether a name matches one of the channels, by the rules of package recording.
func isAmong(channels []string, name string) bool {
	_, err := recording.Positions(channels, []string{name})
	return err == nil
}

package dataset

// Which of a recording's channels are its signals, and what they are called.

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// These channels pick up the task without the brain.
var bodyName = regexp.MustCompile(`(?i)^([hvlr]?[-_ ]?eog|ecg|ekg)`)

// markedBad is how package bids sets such a channel aside.
const markedBad = "marked bad"

// tidyChannels gives names and units one spelling, tells apart those of one name as MNE does, and sets aside those of another kind.
func tidyChannels(channels []format.Channel) {
	hasEEG := slices.ContainsFunc(channels, func(c format.Channel) bool { return format.TypeOfChannel(c.Name) == "EEG" })
	for i, c := range channels {
		if kind := format.TypeOfChannel(c.Name); hasEEG && kind != "" && kind != "EEG" {
			channels[i].Aside = cmp.Or(c.Aside, kind)
		}
		channels[i].Name, channels[i].Unit = format.PlainChannel(c.Name), format.Unit(c.Unit)
	}
	for _, alike := range lists.Partition(lists.Map(channels, func(c format.Channel) string { return strings.ToLower(c.Name) })) {
		for k := 0; k < len(alike) && len(alike) > 1; k++ {
			channels[alike[k]].Name += fmt.Sprint("-", k)
		}
	}
	if !slices.ContainsFunc(channels, func(c format.Channel) bool { return c.Aside == "" && format.IsPotential(c.Unit) }) {
		return
	}
	for i, c := range channels {
		if c.Unit != "" && !format.IsPotential(c.Unit) {
			channels[i].Aside = cmp.Or(c.Aside, "in "+c.Unit)
		}
	}
}

// pickChannels settles the Channels, their Rate and their Unit: those that are asked for or else the signals, less the dropped ones.
func (r *Recording) pickChannels(asked, dropped []string) (err error) {
	all, names := r.file.Channels, namesIn(r.file)
	picked := lists.Where(len(all), func(i int) bool { return all[i].Aside == "" })
	if asked != nil {
		if picked, err = format.Positions(names, lists.Distinct(asked)); err != nil {
			return err
		}
	}
	drops := indicesAmong(names, dropped)
	picked = lists.Keep(picked, func(i int) bool { return !slices.Contains(drops, i) })
	for _, i := range lists.Without(len(all), picked) {
		r.LeftOut = append(r.LeftOut, fmt.Sprintf("%s (%s)", names[i], cmp.Or(all[i].Aside, "not picked")))
	}
	if picked == nil {
		return fmt.Errorf("no channel is left of %s; %s picks any of them", lists.Quote(r.LeftOut), option.Channels)
	}
	r.Channels, r.Rate = lists.Pick(names, picked), all[picked[0]].Rate
	units := lists.Map(picked, func(i int) string { return all[i].Unit })
	r.Unit = units[slices.MaxFunc(lists.Partition(units), func(a, b []int) int { return len(a) - len(b) })[0]]
	if body := lists.Keep(r.Channels, bodyName.MatchString); asked == nil && body != nil && len(body) < len(picked) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the channels %s are named like those of the eyes or the heart, and are used; %s "+
			"leaves them out", lists.Quote(body), option.DropChannels))
	}
	return checkOneRate(lists.Pick(all, picked))
}

// indicesAmong finds channels by name or by index from 0, and passes over any that are not there.
func indicesAmong(names, wanted []string) (indices []int) {
	for _, name := range wanted {
		if found, err := format.Positions(names, []string{strings.TrimSpace(name)}); err == nil {
			indices = append(indices, found[0])
		} else if index, err := strconv.Atoi(strings.TrimSpace(name)); err == nil && index >= 0 && index < len(names) {
			indices = append(indices, index)
		}
	}
	return indices
}

// checkDropped refuses a channel that is in none of the recordings' lists, and may be misspelt.
func checkDropped(source string, dropped []string, names ...[]string) error {
	for _, name := range dropped {
		if !slices.ContainsFunc(names, func(own []string) bool { return indicesAmong(own, []string{name}) != nil }) {
			return problem.Option(option.DropChannels, name, "%s has no channel %[2]q; give an index from 0, or one of the names %s",
				source, name, lists.Quote(names[0]))
		}
	}
	return nil
}

func checkOneRate(channels []format.Channel) error {
	byRate := lists.Partition(lists.Map(channels, func(c format.Channel) float64 { return c.Rate }))
	if rate := channels[0].Rate; len(byRate) == 1 && !(rate >= 1/format.MaxSeconds && rate <= format.MaxRate) {
		return fmt.Errorf("its rate would be %g Hz: %w", rate, format.ErrTruncated)
	}
	if len(byRate) == 1 {
		return nil
	}
	rates := lists.Map(byRate, func(same []int) string {
		return fmt.Sprintf("%g Hz for %s", channels[same[0]].Rate, lists.Quote(lists.Map(same, func(i int) string { return channels[i].Name })))
	})
	return fmt.Errorf("its channels have several rates: %s. Keep one rate's, with %s or %s",
		strings.Join(rates[:min(len(rates), 12)], ", "), option.Channels, option.DropChannels)
}

// askedChannels reads Options.Channels, which for recordings is a file of names, or the names themselves with commas between.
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

// sharedChannels are those that all the recordings have, in the first one's order.
func sharedChannels(recordings []*Recording) (shared, warnings []string, err error) {
	shared, all := recordings[0].Channels, []string(nil)
	for _, r := range recordings {
		has := func(name string) bool { return lists.HasFold(r.Channels, name) }
		if 2*lists.Count(recordings[0].Channels, has) <= len(recordings[0].Channels) {
			return nil, nil, problem.Data(r.name(), "its channels are %s, but those of %s are %s; name them alike, or pick the shared "+
				"ones with %s", lists.Quote(r.Channels), recordings[0].name(), lists.Quote(recordings[0].Channels), option.Channels)
		}
		shared = lists.Keep(shared, has)
		all = append(all, lists.Keep(r.Channels, func(name string) bool { return !lists.HasFold(all, name) })...)
	}
	lacking := lists.Keep(all, func(name string) bool { return !lists.HasFold(shared, name) })
	if shared == nil {
		return nil, nil, problem.Data(recordings[0].name(), "none of its channels is good in all the other recordings; leave out the worst")
	}
	if lacking != nil {
		warnings = []string{fmt.Sprintf("the channels %s are absent or bad in some recordings, so are left out of all", lists.Quote(lacking))}
	}
	return shared, warnings, nil
}

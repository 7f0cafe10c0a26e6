package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// ChannelName names a channel for a message.
func (s *Set) ChannelName(channel int) string {
	if s.Channels != nil {
		return fmt.Sprintf("channel %d (%s)", channel, s.Channels[channel])
	}
	return fmt.Sprintf("channel %d", channel)
}

// Positions returns the index of each named channel.
func (s *Set) Positions(channels []string) ([]int, error) {
	return format.Positions(s.Channels, channels)
}

func (s *Set) checkChannels() error {
	if s.Channels != nil && len(s.Channels) != s.Size {
		return problem.Data(s.Name(), "there are %d channel names for matrices of %d×%[2]d; if the axes were misread, give %s",
			len(s.Channels), s.Size, option.Axes)
	}
	for i, name := range s.Channels {
		if slices.Contains(s.Channels[:i], name) {
			return problem.Data(s.Name(), "two channels are named %q; give each its own name with %s", name, option.Channels.File())
		}
	}
	return nil
}

// unlessNumbers returns names, or nil if they only number the channels.
func unlessNumbers(names []string) []string {
	if lists.Count(names, table.IsNumber) == len(names) {
		return nil
	}
	return names
}

// channelsOfPairs finds the names of n channels in a header of their pairs, such as C3-C3, C3-Cz, ….
func channelsOfPairs(header []string, n int) (channels []string) {
	for _, name := range header {
		half := len(name) / 2
		if len(name) > 2 && name[:half] == name[half+1:] && strings.ContainsAny(name[half:half+1], "-_:|~ ./*") {
			channels = append(channels, name[:half])
		}
	}
	if len(channels) != n {
		return nil
	}
	return unlessNumbers(channels)
}

// settleChannels drops what the options say, and names the copies that each of the file's channels has in the matrices:
// one for each band, and another for its imaginary part.
func (r *reading) settleChannels() error {
	s, n := r.set, r.form.n
	if len(s.Channels) != n {
		return r.dropChannels(s.Size) // they have no names, or each copy has one
	}
	if err := r.dropChannels(n); err != nil {
		return err
	}
	s.Channels = copiesOf(s.Channels, s.Bands, r.form.parts())
	return nil
}

func copiesOf(names []string, bands, parts int) (copies []string) {
	for band := range max(1, bands) {
		for _, part := range []string{"", " (imaginary)"}[:parts] {
			if bands > 0 {
				part = fmt.Sprintf(" (band %d)%s", band+1, part)
			}
			copies = append(copies, lists.Map(names, func(name string) string { return name + part })...)
		}
	}
	return copies
}

// dropChannels takes names, or indices below count, and drops every copy of each.
func (r *reading) dropChannels(count int) error {
	s := r.set
	for _, name := range r.DropChannels {
		name = strings.TrimSpace(name)
		channel := -1
		if found, err := s.Positions([]string{name}); err == nil {
			channel = found[0]
		} else if index, err := strconv.Atoi(name); err == nil && index < s.Size {
			channel = index
		}
		if channel < 0 {
			return problem.Option(option.DropChannels, name, "%s has no channel %[2]q; give an index from 0 to %d, or one of the names %s",
				s.Source, name, count-1, lists.Quote(s.Channels))
		}
		for twin := channel % r.form.n; twin < s.Size; twin += r.form.n {
			s.Dropped = append(s.Dropped, twin)
		}
	}
	return nil
}

// warnOfTriggers names a channel that would hand a model the answer.
func (s *Set) warnOfTriggers() {
	for channel, name := range s.Channels {
		name, _, _ = strings.Cut(name, " (")
		if format.IsTriggerName(name) && !slices.Contains(s.Dropped, channel) {
			s.warn("%s: the channel %q is named like a trigger, which holds the labels and would make every score meaningless; leave it "+
				"out with %s, or export only the data channels", s.Name(), name, option.DropChannels)
		}
	}
}

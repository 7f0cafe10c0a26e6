package dataset

// Choosing a recording's events, and giving them their labels.

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// eventAndLabel reads an item of Options.Events.
func eventAndLabel(item string) (event, label string) {
	if at := strings.LastIndex(item, "="); at >= 0 {
		return strings.TrimSpace(item[:at]), strings.TrimSpace(item[at+1:])
	}
	return strings.TrimSpace(item), strings.TrimSpace(item)
}

func checkEvents(items []string) error {
	var events []string
	for _, item := range items {
		event, label := eventAndLabel(item)
		if event == "" || label == "" || slices.Contains(events, event) {
			return problem.Option(option.Events, strings.Join(items, ","), "name each event once, as in T1=left,T2=right")
		}
		events = append(events, event)
	}
	return nil
}

var stimulusCode = regexp.MustCompile(`^s?0*(\d+)$`)

// The ways in which an event's name may be typed, the strictest first. BrainVision's "Stimulus/S  1" is also S1, and 1.
var eventSpellings = []func(name string) string{
	strings.TrimSpace,
	withoutSpaces,
	func(name string) string { return withoutSpaces(name[strings.Index(name, "/")+1:]) },
	func(name string) string {
		return stimulusCode.ReplaceAllString(withoutSpaces(table.Name(name[strings.Index(name, "/")+1:])), "$1")
	},
}

func withoutSpaces(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), ""))
}

// eventsMeantBy returns the names that a typed one stands for.
func eventsMeantBy(typed string, names []string) []string {
	for i, spell := range eventSpellings {
		wanted := withoutSpaces(typed) // only the file's name loses its type, or "Response/R 1" would find another
		if i == 0 {
			wanted = typed
		} else if i == len(eventSpellings)-1 && table.IsNumber(typed) {
			wanted = spell(typed)
		}
		if meant := lists.Keep(names, func(name string) bool { return spell(name) == wanted }); meant != nil {
			return meant
		}
	}
	return nil
}

func namesOfEvents(events []Event) []string {
	return lists.Map(events, func(e Event) string { return e.Name })
}

// labelled keeps the events that the items choose, and names each by its label. alike are the names that just miss being chosen.
func labelled(events []Event, items []string) (chosen []Event, alike []string, err error) {
	names, labels := lists.Distinct(namesOfEvents(events)), map[string]string{}
	for _, item := range items {
		typed, label := eventAndLabel(item)
		meant := eventsMeantBy(typed, names)
		if len(lists.Distinct(lists.Map(meant, withoutSpaces))) > 1 {
			return nil, nil, problem.Option(option.Events, typed, "that may be any of %s; give the whole name", lists.Quote(meant))
		}
		for _, name := range meant {
			if other, taken := labels[name]; taken && other != label {
				return nil, nil, problem.Option(option.Events, typed, "the event %q would be both %q and %q", name, other, label)
			}
			labels[name] = label
		}
	}
	for _, event := range events {
		if !(math.Abs(event.Time) <= format.MaxSeconds) {
			return nil, nil, fmt.Errorf("the event %q is at %g, which is no time in seconds", event.Name, event.Time)
		}
		if label, isChosen := labels[event.Name]; isChosen {
			chosen = append(chosen, Event{label, event.Time})
		}
	}
	slices.SortStableFunc(chosen, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	gists := lists.Map(slices.Collect(maps.Keys(labels)), gistOf)
	return chosen, lists.Keep(names, func(name string) bool { return labels[name] == "" && slices.Contains(gists, gistOf(name)) }), nil
}

func gistOf(name string) string {
	return strings.TrimRight(withoutSpaces(norm.NFKC.String(name)), ".,;")
}

// describeAll says what there is to choose from, for a message.
func describeAll(recordings []*Recording) string {
	const shown = 60
	var names []string
	var seconds float64
	for _, r := range recordings {
		names, seconds = append(names, namesOfEvents(r.Events)...), seconds+r.Seconds()
	}
	counts := lists.Map(lists.Partition(names), func(same []int) string { return fmt.Sprintf("%s (%d)", names[same[0]], len(same)) })
	switch {
	case len(counts) == 0:
		counts = []string{fmt.Sprintf("none; %s names the column or channel that holds them", option.EventColumn)}
	case len(counts) > shown:
		counts = append(counts[:shown], fmt.Sprintf("and %d more", len(counts)-shown))
	}
	first := recordings[0]
	return fmt.Sprintf("\n  channels  %d: %s\n  rate      %g Hz\n  length    %.6g s\n  events    %s",
		len(first.Channels), lists.Quote(first.Channels), first.Rate, seconds, strings.Join(counts, ", "))
}

// absentEvents returns the items of Options.Events that choose nothing.
func absentEvents(recordings []*Recording, items []string) []string {
	var names []string
	for _, r := range recordings {
		names = lists.Distinct(append(names, namesOfEvents(r.Events)...))
	}
	return lists.Keep(items, func(item string) bool {
		typed, _ := eventAndLabel(item)
		return eventsMeantBy(typed, names) == nil
	})
}

func refuseAbsent(recordings []*Recording, absent []string) error {
	if absent == nil {
		return nil
	}
	return problem.Option(option.Events, strings.Join(absent, ","), "there is no such event. The data has:%s", describeAll(recordings))
}

// FindsEventsIn fails, and lists what the recordings have, unless some of its events occur in them.
func (w *Windowing) FindsEventsIn(recordings []*Recording) error {
	switch absent := absentEvents(recordings, w.Events); {
	case w.Events == nil:
		return problem.Option(option.Events, nil, "the model, trained on trials, knows none. The data has:%s", describeAll(recordings))
	case len(absent) == len(w.Events):
		return refuseAbsent(recordings, absent)
	}
	return nil
}

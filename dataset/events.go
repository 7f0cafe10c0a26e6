package dataset

// What to say of events that a recording lacks.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// describeAll says what there is to choose from, for a message.
func describeAll(recordings []*Recording) string {
	const shown = 60
	var names []string
	var seconds float64
	for _, r := range recordings {
		names, seconds = append(names, lists.Map(r.Events, func(e Event) string { return e.Name })...), seconds+r.Seconds()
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

// checkEvents refuses recordings that have none of the events, or with needsAll, that lack any.
func (w *Windowing) checkEvents(recordings []*Recording, needsAll bool) error {
	absent := lists.Keep(w.Events, func(item string) bool {
		return !slices.ContainsFunc(recordings, func(r *Recording) bool { return !slices.Contains(r.choice.Absent, item) })
	})
	originals := lists.Map(recordings, func(r *Recording) *Recording { return r.original })
	switch {
	case w.Events == nil:
		return message.BadOption(option.Events, nil, "the model was trained on trials, so it knows no events; name some, or classify it "+
			"throughout with %s. The data has:%s", option.Every, describeAll(originals))
	case absent != nil && (needsAll || len(absent) == len(w.Events)):
		return message.BadOption(option.Events, strings.Join(absent, ","),
			"there is no such event. A trigger's 0 is none unless %s takes its runs for spans. "+
				"%s chooses another column of events, and %s attaches others. The data "+
				"has:%s", option.WindowsEvery, option.EventColumn, option.EventFile, describeAll(originals))
	}
	return nil
}

// missingEventWarnings warns of each recording that has only some of the classes. It says nothing of a study that
// shares out its classes among its files.
func (w *Windowing) missingEventWarnings(recordings []*Recording) (warnings []string) {
	labelOf := func(item string) string {
		_, label := recording.EventAndLabel(item)
		return label
	}
	lacking := lists.Map(recordings, func(r *Recording) []string {
		return lists.Keep(w.Events, func(item string) bool {
			return !slices.ContainsFunc(r.Events, func(e Event) bool { return e.Name == labelOf(item) })
		})
	})
	isNowhere := func(item string) bool {
		return !slices.ContainsFunc(lacking, func(items []string) bool { return !slices.Contains(items, item) })
	}
	isSplitAcrossFiles := !slices.ContainsFunc(lacking, func(items []string) bool { return items == nil }) &&
		!slices.ContainsFunc(w.Events, isNowhere)
	for i, r := range recordings {
		switch others := r.choice.Others; {
		case r.Events == nil:
			warnings = append(warnings, r.name()+" has none of the events, and gives no trials")
		case lacking[i] == nil || isSplitAcrossFiles:
		case others == nil:
			warnings = append(warnings, fmt.Sprintf("%s has no event %s", r.name(), lists.Quote(lacking[i])))
		default:
			warnings = append(warnings, fmt.Sprintf("%s has no event %s. If one of its other events, %s, stands for that, add it to %s",
				r.name(), lists.Quote(lacking[i]), lists.Quote(others), option.Events))
		}
	}
	return warnings
}

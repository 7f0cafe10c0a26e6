package samples

// Telling the signals from what else a device writes beside them.

import (
	"cmp"
	"fmt"
	"math"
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

var (
	timeName    = regexp.MustCompile(`(?i)^(t|s|secs?|seconds|ms|latency|(\w+[ _.])?(date)?times?[ _]?(stamps?)?([ _.:]+\S+)?)$`)
	counterName = regexp.MustCompile(
		`(?i)^(|#|n|idx|index|row|unnamed: \d+|(sample|packet|package|frame)?[ _.]?(s|id|no|num(ber)?|index|counter)?)$`)
	eventsName = regexp.MustCompile(`(?i)^(elements|class|target|y|gesture|condition|trial_type)$`)
	statusName = regexp.MustCompile(
		`(?i)(^|[ _.])(aux(iliary)?|battery|hsi|headbandon|not used|other|digital|analog|validation|quality|cq)([ _.\d]|$)`)
	motionName = regexp.MustCompile(`(?i)^(acc(el(erometer)?)?|gyro?(scope)?|mag(netometer)?|ppg)([ _.\d]|[xyz]$|$)`)
	// Some programs mark their signals, and write what they have derived from them too.
	rawName = regexp.MustCompile(`(?i)^(raw_|exg channel|eeg\.)`)
)

func (h *Head) namesTime(column int) bool { return h.isNamed && timeName.MatchString(h.names[column]) }

// rises holds for a column that hardly ever falls over many rows, as no signal does.
func (h *Head) rises(column int) bool {
	const tooFew = 20
	values := lists.Map(h.cells(column), stampOf)
	falls := 0
	for i := 1; i < len(values); i++ {
		if !(values[i] >= values[i-1]) {
			falls++
		}
	}
	return len(values) > tooFew && 100*falls < len(values) && len(lists.Distinct(values)) > tooFew
}

func (h *Head) isText(column int) bool {
	cells := h.cells(column)
	return 2*lists.Count(cells, table.IsNumber) < len(cells)
}

// sortColumns makes a channel of every column, and sets aside those that are no signals.
func (r *reader) sortColumns() {
	for i, name := range r.names {
		r.Channels = append(r.Channels, format.Channel{Name: name, Unit: r.units[i], Aside: r.kindOf(i)})
	}
	if r.IsOpenBCI() {
		r.sortOpenBCI()
	}
	signals := lists.Where(len(r.names), func(i int) bool { return r.Channels[i].Aside == "" })
	r.setAsideUnlessAll(signals, "not raw", func(name string) bool { return !rawName.MatchString(name) })
	r.setAsideUnlessAll(signals, "motion", motionName.MatchString)
}

const aTrigger, aTime, aCounter = "a trigger", "time", "a counter"

func (h *Head) kindOf(column int) string {
	switch name := h.names[column]; {
	case format.IsTriggerName(name) || eventsName.MatchString(name):
		return aTrigger
	case h.namesTime(column):
		return aTime
	case h.isNamed && counterName.MatchString(name):
		return aCounter
	case h.isText(column):
		return "text"
	case statusName.MatchString(name):
		return "auxiliary"
	case h.rises(column):
		return aCounter
	}
	return ""
}

// setAsideUnlessAll leaves the channels be where there are no others: a watch's signals are its motion.
func (r *reader) setAsideUnlessAll(signals []int, as string, matches func(name string) bool) {
	signals = lists.Keep(signals, func(i int) bool { return r.Channels[i].Aside == "" })
	if matching := lists.Keep(signals, func(i int) bool { return matches(r.names[i]) }); len(matching) < len(signals) {
		for _, i := range matching {
			r.Channels[i].Aside = as
		}
	}
}

var openBCIChannels = regexp.MustCompile(`(?i)number of channels ?= ?(\d{1,3})`)

// sortOpenBCI knows that the signals follow the counter. Only the newer files name them.
func (r *reader) sortOpenBCI() {
	r.Format = "OpenBCI"
	count := lists.Count(r.names, rawName.MatchString)
	if match := openBCIChannels.FindStringSubmatch(r.preamble); match != nil && count == 0 {
		count, _ = strconv.Atoi(match[1]) // the pattern is a number
	}
	for i := range r.Channels {
		switch c := &r.Channels[i]; {
		case i == 0:
			c.Aside = aCounter
		case i <= count:
			c.Name, c.Unit, c.Aside = fmt.Sprint("EXG Channel ", i-1), "µV", ""
		case count > 0:
			c.Aside = cmp.Or(c.Aside, "auxiliary")
		}
	}
	if !slices.ContainsFunc(r.rows[0], func(cell string) bool { return math.Abs(stampOf(cell)) > 0 }) {
		r.firstLine++ // version 5 may have zeros in place of a header
	}
}

// eventColumns returns the chosen one, by name or by index from 0, or else all that are named like triggers.
func (r *reader) eventColumns(chosen string) ([]int, error) {
	if chosen = strings.TrimSpace(chosen); chosen == "" {
		return lists.Where(len(r.names), func(i int) bool { return r.Channels[i].Aside == aTrigger }), nil
	}
	named := lists.Where(len(r.names), func(i int) bool { return strings.EqualFold(r.names[i], chosen) })
	if index, err := strconv.Atoi(chosen); named == nil && err == nil && index >= 0 && index < len(r.names) {
		named = []int{index}
	}
	switch {
	case named == nil:
		return nil, problem.Option(option.EventColumn, chosen, "there is no such column among %s", lists.Quote(r.names))
	case len(named) > 1:
		return nil, fmt.Errorf("two columns are named %q; rename or remove one", chosen)
	}
	r.Channels[named[0]].Aside = aTrigger
	return named, nil
}

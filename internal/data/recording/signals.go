package recording

// Which channels are signals.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// A Reason says what a channel is instead of a signal. It may also be the channel's type, or its unit.
type Reason string

const (
	aTrigger    Reason = "a trigger"
	aTime       Reason = "time"
	aCounter    Reason = "a counter"
	text        Reason = "text"
	auxiliary   Reason = "auxiliary"
	motion      Reason = "motion"
	derived     Reason = "not raw"
	markedBad   Reason = "marked bad"
	flat        Reason = "flat"
	railed      Reason = "railed"
	mostlyEmpty Reason = "mostly empty"
	pulsing     Reason = "at rest between like pulses, as a photodiode or an analogue trigger is"
	slow        Reason = "constant between rare changes"
)

// isFault holds for a channel that was meant to be a signal.
func (r Reason) isFault() bool {
	return slices.Contains([]Reason{flat, railed, mostlyEmpty, slow, pulsing}, r)
}

// The types that a source may declare beside those of BIDS and MNE.
const (
	// CounterType numbers the packets that a device sends.
	CounterType = "COUNTER"
	// OffTheScalp is a sensor that has no place among the electrodes.
	OffTheScalp = "not on the scalp"
	// AuxiliaryType is known to be no signal and no trigger.
	AuxiliaryType = "auxiliary"
)

var (
	brainType = regexp.MustCompile(
		`(?i)^(eeg|ecog|seeg|dbs|csd|meg|mag|grad|megmag|meggrad\w+|hb[or]|fnirs_\w+|nirs\w+)$`)
	triggerType = regexp.MustCompile(`(?i)^(stim|trig)$`)

	// These names settle what a channel is.
	triggerName = regexp.MustCompile(
		`(?i)^(sti[ _-]?\d+|(stim(ulus|uli)?|(dig )?d?trig(ger)?s?|trg|status|markers?|mrk|events?|annotations?|labels?|ttl)` +
			`([ _-]?(\d+|ch(an(nel)?)?|codes?|ids?))?)$`)
	timeName      = regexp.MustCompile(`(?i)^(secs?|seconds|latency|(\w+[ _.])?(date)?times?[ _]?(stamps?)?([ _.:]+\S+)?)$`)
	counterName   = regexp.MustCompile(`(?i)^(|#|idx|row|unnamed: \d+|(sample|packet|package|frame)?[ _.]?(index|counter|num(ber)?)?)$`)
	auxiliaryName = regexp.MustCompile(
		`(?i)(^|[ _.])(aux(iliary)?|battery|hsi|headbandon|not used|other|digital|analog|validation|interpolated|quality|(raw)?cq|ppg|` +
			`photo(diode|cell)?|diode|audio)([ _.\d]|$)`)
	motionName = regexp.MustCompile(`(?i)^((accel(erometer)?|gyro?(scope)?|magnetometer)([ _.\d]|[xyz]$|$)|(acc|mag)[ _.]?[xyz]?$)`)
	// Some programs mark their signals, and write what they have derived from them too.
	rawName = regexp.MustCompile(`(?i)^(raw_|exg channel|eeg\.)`)

	// These count only where the numbers or the unit agree: y may be an axis, and ACC1 an electrode in the anterior cingulate.
	possibleTriggerName = regexp.MustCompile(`(?i)^(elements|class|target|y|gesture|condition|trial_type)$|marker|trigger`)
	possibleTimeName    = regexp.MustCompile(`(?i)^(t|s|ms)$`)
	possibleMotionName  = regexp.MustCompile(`(?i)^(acc|mag)[ _.\d]`)
)

// IsTriggerName holds for the names that amplifiers and MNE give a channel of events.
func IsTriggerName(name string) bool { return triggerName.MatchString(strings.TrimSpace(name)) }

// IsTimeName holds for the names that a column of time stamps may have.
func IsTimeName(name string) bool {
	return timeName.MatchString(name) || possibleTimeName.MatchString(name)
}

// IsCounterName holds for the names of a column that numbers the rows.
func IsCounterName(name string) bool { return counterName.MatchString(name) }

// IsTrigger holds for a channel whose type or name says that it holds events.
func (c Channel) IsTrigger() bool { return triggerType.MatchString(c.Type) || IsTriggerName(c.Name) }

// hasDefaultType holds unless the source has said something. MNE calls every channel of an EDF file EEG.
func (c Channel) hasDefaultType() bool { return lists.HasFold([]string{"", "EEG", "MISC"}, c.Type) }

// findSignals gives every other channel its reason.
func (r *Recording) findSignals(traces []*trace, chosen int) {
	for i := range r.Channels {
		c := &r.Channels[i]
		c.Unit, c.Type = Unit(c.Unit), cmp.Or(c.Type, typeInName(c.Name))
		c.Aside = lists.Either(i == chosen, aTrigger, c.plainReason(traces[i]))
	}
	// Each of these rules gives way if it would leave nothing: a watch's signals are its motion.
	setAside := func(reason func(c Channel, t *trace) Reason) {
		left := r.signals()
		reasons := lists.Map(left, func(i int) Reason { return reason(r.Channels[i], traces[i]) })
		for k := 0; k < len(left) && slices.Contains(reasons, ""); k++ {
			r.Channels[left[k]].Aside = reasons[k]
		}
	}
	named := func(reason Reason, matches func(c Channel) bool) {
		setAside(func(c Channel, _ *trace) Reason { return lists.Either(c.hasDefaultType() && matches(c), reason, "") })
	}
	setAside(r.otherTypes(traces))
	named(auxiliary, func(c Channel) bool { return auxiliaryName.MatchString(c.Name) })
	if slices.ContainsFunc(r.signals(), func(i int) bool { return rawName.MatchString(r.Channels[i].Name) }) {
		named(derived, func(c Channel) bool { return !rawName.MatchString(c.Name) })
	}
	setAside(r.reasonInNumbers)
	named(motion, func(c Channel) bool {
		return motionName.MatchString(c.Name) || possibleMotionName.MatchString(c.Name) && !IsPotential(c.Unit)
	})
	if slices.ContainsFunc(r.signals(), func(i int) bool { return IsPotential(r.Channels[i].Unit) }) {
		setAside(func(c Channel, _ *trace) Reason {
			return lists.Either(c.hasDefaultType() && c.Unit != "" && !IsPotential(c.Unit), Reason("in "+c.Unit), "")
		})
	}
	r.findUnnamedMotion(traces)
	for _, i := range r.signals() {
		r.Channels[i].Aside = lists.Either[Reason](r.Channels[i].IsBad, markedBad, "")
	}
}

func (r *Recording) signals() []int {
	return lists.Where(len(r.Channels), func(i int) bool { return r.Channels[i].Aside == "" })
}

// plainReason finds the channels that are never signals, whatever the others are.
func (c Channel) plainReason(t *trace) Reason {
	// A stamp in seconds or milliseconds since 1970 lies in one of these ranges from 1985 to 2128.
	isDate := t.largest > 5e8 && t.largest < 5e9 || t.largest > 5e11 && t.largest < 5e12
	switch {
	case c.Type == AuxiliaryType:
		return auxiliary
	case c.IsTrigger(), possibleTriggerName.MatchString(c.Name) && (t.steps() || t.isText()):
		return aTrigger
	case timeName.MatchString(c.Name), t.counts() && (IsTimeName(c.Name) || c.IsUnnamed && isDate):
		return aTime
	case c.Type == CounterType, counterName.MatchString(c.Name):
		return aCounter
	case c.Type == OffTheScalp:
		return OffTheScalp
	case t.isText():
		return text
	}
	return ""
}

func (r *Recording) reasonInNumbers(c Channel, t *trace) Reason {
	switch {
	case t.counts() && !c.isElectrode():
		return aCounter
	case 2*t.railed > t.samples:
		return railed
	case t.changes == 0 && t.words == nil:
		// In a table that is a column which the device does not use. Elsewhere it may be the reference, which a model passes over.
		return lists.Either(r.Segments == nil, flat, "")
	case t.steps() && t.hasFewLevels() && !c.isElectrode():
		return aTrigger
	case t.isMostlyEmpty():
		return mostlyEmpty
	case t.steps():
		return slow
	case t.mayPulse && !t.hasFewLevels() && pulses(t.values):
		return pulsing
	}
	return ""
}

// otherTypes prefers the brain's channels to the muscles', and those to the rest. A channel of no type is taken to be a signal.
func (r *Recording) otherTypes(traces []*trace) func(Channel, *trace) Reason {
	isMuscle := func(c Channel) bool { return strings.EqualFold(c.Type, "EMG") }
	isBrain := func(c Channel) bool { return brainType.MatchString(c.Type) }
	hasBrain := slices.ContainsFunc(r.signals(), func(i int) bool { return isBrain(r.Channels[i]) && traces[i].changes > 0 })
	wanted := lists.Either(hasBrain && !strings.EqualFold(r.Modality, "EMG"), isBrain, isMuscle)
	if !hasBrain && slices.ContainsFunc(r.signals(), func(i int) bool { return r.Channels[i].Type == "" }) {
		wanted = func(Channel) bool { return true } // Nothing says which kind the data is.
	}
	return func(c Channel, _ *trace) Reason {
		isScalpBesideDepth := strings.EqualFold(r.Modality, "iEEG") && strings.EqualFold(c.Type, "EEG")
		return lists.Either(c.Type == "" || wanted(c) && !isScalpBesideDepth, "", Reason(strings.ToUpper(c.Type)))
	}
}

// findUnnamedMotion is for tables with no header. OpenBCI's and BrainFlow's start with a counter, and have an accelerometer after the
// signals: its numbers, in g, are small and move far less than microvolts do. In any other table that may be a signal, so it only warns.
func (r *Recording) findUnnamedMotion(traces []*trace) {
	const mostG, farLess, muchLess = 16, 30, 300
	signals := lists.Keep(r.signals(), func(i int) bool { return r.Channels[i].IsUnnamed })
	if signals == nil {
		return
	}
	movement := func(i int) float64 { return traces[i].travel / float64(traces[i].samples) }
	usual := quantile(lists.Map(signals[:(len(signals)+1)/2], movement), 0.5)
	var odd []string
	for _, i := range signals {
		if r.Channels[0].Aside == aCounter && traces[i].largest <= mostG && farLess*movement(i) < usual {
			r.Channels[i].Aside = motion
		} else if muchLess*movement(i) < usual {
			odd = append(odd, r.Channels[i].Name)
		}
	}
	if odd != nil {
		r.Warn("the columns %s vary far less than the first ones, and may be other sensors; %s leaves them out",
			lists.Quote(odd), option.DropChannels)
	}
}

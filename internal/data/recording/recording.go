// Package recording has the one type that every source of signals fills in, and every rule about what it holds.
//
// A file, an MNE object and a program's own samples only say what they know: channels, annotations, and perhaps a clock.
// Interpret then decides which channels are signals, where the events and the gaps are, and which spans are bad. It goes by what the
// numbers do wherever it can, since names differ from one device to the next.
//
// It may import internal/data, internal/compute and internal/base.
package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// The most that a recording may have.
const (
	MaxChannels = 8192
	MaxEvents   = 1 << 20
	MaxRate     = 1e7 // hertz
	MaxSeconds  = 1e8
)

// A Recording is signals over time. All its times are in seconds from its first sample.
type Recording struct {
	Format   string
	Channels []Channel
	// Spans are the annotations. Interpret adds the events of the trigger channels.
	Spans []Span
	// Runs are the stretches of a trigger channel that start with no event: those of its idle code, and one that began before the
	// recording did. They can be chosen as spans. HasBlankCodes holds if empty cells count as the idle code in them.
	Runs          []Span
	HasBlankCodes bool
	// HasKeys holds for a file of named arrays.
	HasKeys bool
	// Start is the time of the first sample, or zero.
	Start time.Time
	// Segments are the stretches between gaps, in order. A source with no clock of its own leaves them nil, and Interpret finds
	// them from a column of time stamps or a counter.
	Segments []Segment
	// Modality is the type of channel that the source calls its data, such as EMG, if it says.
	Modality        string
	Notes, Warnings []string
	// Read hands over all the samples of some channels that have one rate. The pieces follow one another even across a gap,
	// and each lasts only until use returns.
	Read ReadFunc

	// Checksum tells this recording from others that have its name. Interpret sets it.
	Checksum string

	eventsAreListed bool
}

// A Channel is one row of samples, of any kind. A source fills in what it knows.
type Channel struct {
	Name, Unit string
	// Type is such as EEG, EOG, STIM or MISC, in the words of BIDS or MNE.
	Type string
	Rate float64
	// Reference is what the channel's name said of that, such as REF or LE.
	Reference string
	// IsBad is the source's own mark.
	IsBad bool
	// IsUnnamed holds where the Name only counts the columns.
	IsUnnamed bool
	// A file that stores whole numbers multiplies each by the Gain, and adds the Offset.
	Gain, Offset float64
	// Rail is the size at which the amplifier saturates.
	Rail float64

	// Aside says why the channel is no signal. It is then left out, unless it is asked for. Interpret sets it.
	Aside Reason
}

// A Span is something that happened at a time, and may have lasted.
type Span struct {
	Name           string
	Time, Duration float64
}

// A Segment is a stretch of samples with no gap.
type Segment struct{ Start, Seconds float64 }

// A ReadFunc passes all the samples of some channels, which must have one rate, to use. The pieces follow one another
// even across a gap, and each is valid only until use returns.
type ReadFunc = func(channels []int, use func(Piece) error) error

// A Piece is consecutive samples, as channels by time. NaN is a missing one.
type Piece struct {
	Samples [][]float64
	// Only text has these: the cells that hold no number, in the order of time, and each sample's line.
	Words []Word
	Lines []int
}

// A Word is a cell of text, at a channel and a sample of its piece.
type Word struct {
	Channel, At int
	Text        string
	// IsOwnRow holds if it stood between two samples, and so takes the place of none.
	IsOwnRow bool
}

// Options are what the user says of a recording.
type Options struct {
	// Rate is the user's, which the recording must agree with. UsualRate serves one that has none.
	Rate, UsualRate float64
	// EventColumn names the channel of events. UsualEventColumn does so for a recording that has it.
	EventColumn, UsualEventColumn string
	// KeepsNames leaves the channels' names as they are, for a program that has chosen them.
	KeepsNames bool
}

// Interpret applies every rule to what the source has filled in.
func (r *Recording) Interpret(o Options) error {
	chosen, err := r.eventChannel(o.EventColumn)
	if err != nil {
		return err
	}
	// Only a table's columns go by their numbers.
	if usual, _ := r.eventChannel(o.UsualEventColumn); chosen < 0 && usual >= 0 &&
		(r.Segments == nil || strings.EqualFold(r.Channels[usual].Name, o.UsualEventColumn)) {
		chosen = usual
	}
	traces, err := r.survey(chosen)
	if err != nil {
		return err
	}
	r.findSignals(traces, chosen)
	if r.Segments == nil {
		if err := r.findClock(traces, o); err != nil {
			return err
		}
	}
	if err := r.findEvents(traces, chosen); err != nil {
		return err
	}
	r.splitAtSeams()
	r.Checksum = checksum(traces, r.Seconds())
	if !o.KeepsNames {
		tidyNames(r.Channels)
	}
	slices.SortStableFunc(r.Spans, func(a, b Span) int { return cmp.Compare(a.Time, b.Time) })
	r.Spans = withoutRepeats(r.Spans, r.fastestRate())
	return nil
}

// Seconds is the time from the first sample to the end of the last, with any gaps.
func (r *Recording) Seconds() float64 {
	last := r.Segments[len(r.Segments)-1]
	return last.Start + last.Seconds
}

// Names lists those of all the channels.
func (r *Recording) Names() []string {
	return lists.Map(r.Channels, func(c Channel) string { return c.Name })
}

func (r *Recording) fastestRate() float64 {
	return slices.Max(lists.Map(r.Channels, func(c Channel) float64 { return c.Rate }))
}

// Warn adds a warning.
func (r *Recording) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Note adds to the account of how the recording was read.
func (r *Recording) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

var errTooManyEvents = option.Text("it has more than %d events; if they come from a channel that is no trigger, name the right one with %s",
	MaxEvents, option.EventColumn)

// Add fails beyond MaxEvents.
func (r *Recording) Add(span Span) error {
	if len(r.Spans) == MaxEvents {
		return errTooManyEvents
	}
	r.Spans = append(r.Spans, span)
	return nil
}

// PieceLength is how many samples of that many channels make a piece that stays in the processor's cache.
func PieceLength(channels int) int { return max(1, (1<<16)/channels) }

// NewPiece has room for that many samples, and none yet.
func NewPiece(channels, length int) Piece {
	p := Piece{Samples: make([][]float64, channels)}
	for i := range p.Samples {
		p.Samples[i] = make([]float64, 0, length)
	}
	return p
}

// Empty keeps the piece's room.
func (p *Piece) Empty() {
	for i := range p.Samples {
		p.Samples[i] = p.Samples[i][:0]
	}
	p.Words, p.Lines = p.Words[:0], p.Lines[:0]
}

// InMemory returns a Read for samples that are at hand, with a slice for each channel.
func InMemory(samples [][]float64) ReadFunc {
	return func(channels []int, use func(Piece) error) (err error) {
		length := min(len(samples[0]), PieceLength(len(channels)))
		piece := NewPiece(len(channels), length)
		for from := 0; from < len(samples[0]) && err == nil; from += length {
			for i, channel := range channels {
				piece.Samples[i] = append(piece.Samples[i][:0], samples[channel][from:min(from+length, len(samples[0]))]...)
			}
			err = use(piece)
		}
		return err
	}
}

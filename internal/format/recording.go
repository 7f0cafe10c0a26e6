package format

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/internal/option"
)

// The most that a recording may have.
const (
	MaxChannels = 8192
	MaxEvents   = 1 << 20
	MaxRate     = 1e7 // hertz
	MaxSeconds  = 1e8
)

// A Recording is what a file of signals over time says of itself. Times are in seconds from its first sample.
type Recording struct {
	Format   string
	Channels []Channel
	Events   []Event
	// Segments are the stretches between gaps, in order.
	Segments        []Segment
	Notes, Warnings []string
	// Read hands over all the samples of some channels that have one rate, in pieces of channels by time, which follow one another
	// even across a gap. A piece lasts only until use returns.
	Read func(channels []int, use func(piece [][]float64) error) error
}

// A Channel is one of a recording's, as the file names it.
type Channel struct {
	Name, Unit string
	Rate       float64
	// Aside says what the channel is instead of a signal, such as "a trigger". It is then left out, unless it is asked for.
	Aside string
}

// An Event is something that happened at a time.
type Event struct {
	Name string
	Time float64
}

// A Segment is a stretch of samples with no gap.
type Segment struct{ Start, Seconds float64 }

// Warn adds a warning.
func (r *Recording) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// AddEvent fails beyond MaxEvents.
func (r *Recording) AddEvent(name string, time float64) error {
	if len(r.Events) == MaxEvents {
		return fmt.Errorf("it has more than %d events; if they come from a channel that is no trigger, name the right one with %s",
			MaxEvents, option.EventColumn)
	}
	r.Events = append(r.Events, Event{name, time})
	return nil
}

// PieceLength is how many samples of that many channels make a piece that stays in the cache.
func PieceLength(channels int) int { return max(1, (1<<16)/channels) }

// NewPiece has room for that many samples, and none yet.
func NewPiece(channels, length int) [][]float64 {
	piece := make([][]float64, channels)
	for i := range piece {
		piece[i] = make([]float64, 0, length)
	}
	return piece
}

// EmptyPiece keeps a piece's room.
func EmptyPiece(piece [][]float64) {
	for i := range piece {
		piece[i] = piece[i][:0]
	}
}

// Package continuous reads an array of two axes as a recording. The longer axis is time.
//
// It may import internal/data, internal/compute and internal/base.
package continuous

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// A Layout says how the samples of a recording are ordered in a flat array of numbers.
type Layout struct {
	Channels, Samples int
	// IsInterleaved is true if all the channels of one sample lie together, and false if all the samples of one channel do.
	IsInterleaved bool
	// extra has further channels, with a number or a word for each sample.
	extra []format.Array
}

// A Source returns count consecutive numbers of the flat array, starting at the index first.
type Source func(first, count int) ([]float64, error)

func layoutOf(dims []int, isFortran bool) Layout {
	samples := slices.Max(dims)
	return Layout{Channels: int(format.Count(dims)) / samples, Samples: samples, IsInterleaved: (dims[0] == samples) != isFortran}
}

// OfNpy returns the recording in an npy file. The samples stay on disk until they are read.
func OfNpy(path string, h npy.Header, rate float64) (*recording.Recording, error) {
	l := layoutOf(h.Dims, h.Fortran)
	return l.recording("npy", rate, func(channels []int, use func(recording.Piece) error) error {
		return format.WithFile(path, func(file *io.SectionReader) error {
			return l.Read(func(first, count int) ([]float64, error) { return h.ReadStretch(file, first, count) }, channels, use)
		})
	})
}

// OfArray returns the recording in an array. The extra arrays have a value for each sample, such as an event code. They
// become the last channels, which the caller names.
func OfArray(name string, x format.Array, extra []format.Array, rate float64) (*recording.Recording, error) {
	if x.Real == nil || x.Imag != nil {
		return nil, errors.New("a recording must be real numbers")
	}
	l := layoutOf(x.Dims, false)
	l.extra = extra
	return l.recording(name, rate, func(channels []int, use func(recording.Piece) error) error {
		return l.Read(func(first, count int) ([]float64, error) { return x.Real[first:][:count], nil }, channels, use)
	})
}

func (l Layout) recording(name string, rate float64, read recording.ReadFunc) (*recording.Recording, error) {
	if l.Channels > recording.MaxChannels {
		return nil, errors.New("both its axes are too long to be channels; a recording is channels by time, or time by channels")
	}
	r := &recording.Recording{Format: name, Read: read, Segments: []recording.Segment{{Seconds: float64(l.Samples) / rate}}}
	for i := range l.Channels + len(l.extra) {
		r.Channels = append(r.Channels, recording.Channel{Name: strconv.Itoa(i), Rate: rate, IsUnnamed: true})
	}
	r.Note("an array of %d channels and %d samples", l.Channels, l.Samples)
	return r, nil
}

// Read passes all the samples of the given channels to use, one piece at a time.
func (l Layout) Read(source Source, channels []int, use func(recording.Piece) error) (err error) {
	length := min(l.Samples, recording.PieceLength(l.Channels))
	piece := recording.NewPiece(len(channels), length)
	for from := 0; from < l.Samples && err == nil; from += length {
		piece.Empty()
		if err = l.fill(&piece, source, channels, from, min(length, l.Samples-from)); err == nil {
			err = use(piece)
		}
	}
	return err
}

func (l Layout) fill(piece *recording.Piece, source Source, channels []int, from, count int) (err error) {
	var all []float64
	if l.IsInterleaved {
		all, err = source(from*l.Channels, count*l.Channels)
	}
	for i := 0; i < len(channels) && err == nil; i++ {
		switch channel := channels[i]; {
		case channel >= l.Channels:
			appendExtra(piece, i, l.extra[channel-l.Channels], from, count)
		case l.IsInterleaved:
			for t := range count {
				piece.Samples[i] = append(piece.Samples[i], all[t*l.Channels+channel])
			}
		default:
			all, err = source(channel*l.Samples+from, count)
			piece.Samples[i] = append(piece.Samples[i], all...)
		}
	}
	return err
}

func appendExtra(piece *recording.Piece, row int, a format.Array, from, count int) {
	if a.Real != nil {
		piece.Samples[row] = append(piece.Samples[row], a.Real[from:][:count]...)
		return
	}
	piece.Lines = lists.Range(from+1, from+count+1)
	for t, word := range a.Text[from:][:count] {
		if piece.Samples[row] = append(piece.Samples[row], math.NaN()); word != "" {
			piece.Words = append(piece.Words, recording.Word{Channel: row, At: t, Text: word})
		}
	}
}

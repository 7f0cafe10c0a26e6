// Package continuous takes an array of two axes for a recording. The longer axis is time.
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

// A store has the numbers of an array as they lie in memory or in a file.
type store struct {
	channels, samples int
	// isInterleaved holds if all the channels of one sample lie together.
	isInterleaved bool
	stretch       func(first, count int) ([]float64, error)
	// beside are further channels, with a number or a word for each sample.
	beside []format.Array
}

func storeOf(dims []int, isFortran bool) store {
	samples := slices.Max(dims)
	return store{channels: int(format.Count(dims)) / samples, samples: samples, isInterleaved: (dims[0] == samples) != isFortran}
}

// OfNpy leaves the samples on disk.
func OfNpy(path string, h npy.Header, rate float64) (*recording.Recording, error) {
	s := storeOf(h.Dims, h.Fortran)
	s.stretch = func(first, count int) (numbers []float64, err error) {
		err = format.WithFile(path, func(file *io.SectionReader) error {
			numbers, err = h.ReadStretch(file, first, count)
			return err
		})
		return numbers, err
	}
	return s.recording("npy", rate)
}

// OfArray also takes arrays that have a value for each sample. They become the last channels, for the caller to describe.
func OfArray(name string, x format.Array, beside []format.Array, rate float64) (*recording.Recording, error) {
	if x.Real == nil || x.Imag != nil {
		return nil, errors.New("a recording must be real numbers")
	}
	s := storeOf(x.Dims, false)
	s.beside, s.stretch = beside, func(first, count int) ([]float64, error) { return x.Real[first:][:count], nil }
	return s.recording(name, rate)
}

func (s store) recording(name string, rate float64) (*recording.Recording, error) {
	if s.channels > recording.MaxChannels {
		return nil, errors.New("both its axes are too long to be channels; a recording is channels by time, or time by channels")
	}
	r := &recording.Recording{Format: name, Read: s.read, Segments: []recording.Segment{{Seconds: float64(s.samples) / rate}}}
	for i := range s.channels + len(s.beside) {
		r.Channels = append(r.Channels, recording.Channel{Name: strconv.Itoa(i), Rate: rate, IsUnnamed: true})
	}
	r.Note("an array of %d channels and %d samples", s.channels, s.samples)
	return r, nil
}

func (s store) read(channels []int, use func(recording.Piece) error) (err error) {
	length := recording.PieceLength(s.channels)
	piece := recording.NewPiece(len(channels), length)
	for from := 0; from < s.samples && err == nil; from += length {
		piece.Empty()
		if err = s.fill(&piece, channels, from, min(length, s.samples-from)); err == nil {
			err = use(piece)
		}
	}
	return err
}

func (s store) fill(piece *recording.Piece, channels []int, from, count int) (err error) {
	var all []float64
	if s.isInterleaved {
		all, err = s.stretch(from*s.channels, count*s.channels)
	}
	for i := 0; i < len(channels) && err == nil; i++ {
		switch channel := channels[i]; {
		case channel >= s.channels:
			appendBeside(piece, i, s.beside[channel-s.channels], from, count)
		case s.isInterleaved:
			for t := range count {
				piece.Samples[i] = append(piece.Samples[i], all[t*s.channels+channel])
			}
		default:
			all, err = s.stretch(channel*s.samples+from, count)
			piece.Samples[i] = append(piece.Samples[i], all...)
		}
	}
	return err
}

func appendBeside(piece *recording.Piece, row int, a format.Array, from, count int) {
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

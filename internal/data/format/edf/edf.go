// Package edf reads the European Data Format: EDF, EDF+ with its annotations and gaps, and BioSemi's 24-bit BDF.
// A file is a header and then records, each of which holds the same stretch of time for one signal after another.
//
// It may import internal/data, internal/compute and internal/base.
package edf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

const edfMagic, bdfMagic = "0       ", "\xffBIOSEMI"

// Is holds for a file that starts as one of these does. Text may start with a zero and spaces too, but soon ends a line.
func Is(file io.ReaderAt) bool {
	const date = 168 // The header has dd.mm.yy at this offset.
	head := format.BytesAt(file, 0, headerBytes)
	hasDate := len(head) > date+5 && !isDigit(head[date+2]) && head[date+2] != ' ' && head[date+2] == head[date+5]
	return format.StartsWith(file, bdfMagic) || format.StartsWith(file, edfMagic) && (hasDate || isOneLine(head))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isOneLine(head []byte) bool {
	return len(head) == headerBytes && !slices.Contains(head, '\n') && head[headerBytes-1] == ' ' && isDigit(head[headerBytes-4])
}

// A reader is one file, whose header says how many records it really has.
type reader struct {
	header
	path string
	// channels are the signals that are not annotations.
	channels []signal
	recording.Recording
}

// Open reads all but the samples.
func Open(path string, file *io.SectionReader) (*recording.Recording, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	r := &reader{header: h, path: path, channels: lists.Keep(h.signals, func(s signal) bool { return !s.isAnnotations() })}
	if r.channels == nil || h.recordSeconds == 0 {
		return nil, fmt.Errorf("it holds annotations and no signals; name the file that has the signals, and give this one as %s",
			option.EventFile)
	}
	if err := r.countRecords(file.Size()); err != nil {
		return nil, err
	}
	r.Format, r.Start, r.Read = h.variant, h.start, r.read
	for _, s := range r.channels {
		r.Channels = append(r.Channels, recording.Channel{Name: s.label, Unit: s.unit, Rate: float64(s.samples) / h.recordSeconds,
			Gain: s.gain, Offset: s.offset})
	}
	return &r.Recording, r.readAnnotations(file)
}

// Annotate puts a file's annotations in place of a recording's own events. The file needs no signals.
func Annotate(target *recording.Recording, file *io.SectionReader, source string) error {
	h, err := readHeader(file)
	if err != nil {
		return err
	}
	r := &reader{header: h}
	if r.variant = "EDF+C"; !slices.ContainsFunc(h.signals, signal.isAnnotations) { // Its own gaps do not matter.
		return errors.New("it has no annotations; name a hypnogram or another EDF+ that has some, or a table of events")
	}
	if err := cmp.Or(r.countRecords(file.Size()), r.readAnnotations(file)); err != nil {
		return err
	}
	target.ReplaceEvents()
	target.Note("events from the annotations of %s", source)
	later := h.start.Sub(target.Start).Seconds()
	switch {
	case h.start.IsZero() || target.Start.IsZero():
		later = 0
	case later > target.Seconds() || -later > target.Seconds() && !slices.ContainsFunc(r.Spans, func(s recording.Span) bool {
		return s.Time+s.Duration > -later // The recording may have been cropped from a longer one.
	}):
		target.Warn("by their headers, it and %s start at times that are far apart. They are taken to start together; check that they "+
			"belong to each other", source)
		later = 0
	case later != 0:
		target.Warn("by their headers, %s starts %g s %s than it does, so the events are moved by that", source, math.Abs(later),
			lists.Either(later > 0, "later", "earlier"))
	}
	for i := 0; i < len(r.Spans) && err == nil; i++ {
		r.Spans[i].Time += later
		err = target.Add(r.Spans[i])
	}
	return err
}

func (r *reader) firstByte() int64 { return int64(headerBytes * (1 + len(r.signals))) }

// countRecords believes the file's size. A recorder that is stopped abruptly leaves −1 in the header, or a last record cut short.
func (r *reader) countRecords(size int64) error {
	whole, left := int((size-r.firstByte())/int64(r.recordBytes)), (size-r.firstByte())%int64(r.recordBytes)
	switch {
	case whole == 0:
		return fmt.Errorf("it holds no whole record of samples: %w", format.ErrTruncated)
	case left > 0:
		r.Warn("its last record is cut short, and is left out; %d whole ones are read", whole)
	case r.records > 0 && r.records != whole:
		r.Warn("its header counts %d records, but it holds %d, which are read; it may be cut short", r.records, whole)
	}
	r.records = whole
	return nil
}

// eachRecord hands over each one's bytes.
func (r *reader) eachRecord(file io.ReaderAt, use func(index int, record []byte) error) error {
	const bytesAtOnce = 1 << 18
	atOnce := min(r.records, max(1, bytesAtOnce/r.recordBytes))
	buffer := make([]byte, atOnce*r.recordBytes)
	for first := 0; first < r.records; first += atOnce {
		buffer = buffer[:min(atOnce, r.records-first)*r.recordBytes]
		if count, _ := file.ReadAt(buffer, r.firstByte()+int64(first)*int64(r.recordBytes)); count < len(buffer) {
			return format.ErrTruncated
		}
		for k := 0; k*r.recordBytes < len(buffer); k++ {
			if err := use(first+k, buffer[k*r.recordBytes:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// stored returns a signal's sample t of a record, a two's complement number with its least byte first.
func (r *reader) stored(record []byte, s *signal, t int) int32 {
	b := record[s.within+t*r.sampleBytes:]
	if r.sampleBytes == 2 {
		return int32(b[0]) | int32(int8(b[1]))<<8
	}
	return int32(b[0]) | int32(b[1])<<8 | int32(int8(b[2]))<<16
}

func (r *reader) read(channels []int, use func(recording.Piece) error) error {
	samples, length := r.channels[channels[0]].samples, recording.PieceLength(len(channels))
	piece := recording.NewPiece(len(channels), min(length, samples))
	return format.WithFile(r.path, func(file *io.SectionReader) error {
		return r.eachRecord(file, func(_ int, record []byte) error {
			for from := 0; from < samples; from += length {
				piece.Empty()
				for i, channel := range channels {
					s := &r.channels[channel]
					for t := from; t < min(from+length, samples); t++ {
						piece.Samples[i] = append(piece.Samples[i], float64(r.stored(record, s, t))*s.gain+s.offset)
					}
				}
				if err := use(piece); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

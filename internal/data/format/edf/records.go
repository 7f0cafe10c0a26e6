package edf

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

func (r *reader) firstByte() int64 { return int64(headerBytes * (1 + len(r.signals))) }

// countRecords counts the records by the file's size. A recorder that is stopped abruptly leaves −1 in the header, or a
// last record cut short.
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

// eachRecord calls use with the bytes of each record, which are valid only until it returns.
func (r *reader) eachRecord(file io.ReaderAt, use func(index int, record []byte) error) error {
	const bufferBytes = 1 << 18 // A record may be tiny, and a system call for each would be slow.
	all := io.NewSectionReader(file, r.firstByte(), int64(r.records)*int64(r.recordBytes))
	buffered, record := bufio.NewReaderSize(all, bufferBytes), make([]byte, r.recordBytes)
	for index := range r.records {
		if _, err := io.ReadFull(buffered, record); err != nil {
			return format.ErrTruncated
		}
		if err := use(index, record); err != nil {
			return err
		}
	}
	return nil
}

// stored returns sample t of a signal in a record. It is a little-endian signed integer of 16 or 24 bits.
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

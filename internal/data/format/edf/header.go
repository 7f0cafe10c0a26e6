package edf

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// A header has this many bytes of its own, and as many for each signal.
const headerBytes = 256

type header struct {
	variant       string    // EDF, EDF+C, BDF+D and so on
	start         time.Time // or zero
	sampleBytes   int
	records       int // as it claims; −1 where that was not known
	recordSeconds float64
	recordBytes   int
	signals       []signal
}

// A signal is a channel, or the text of the annotations.
type signal struct {
	label, unit     string
	gain, offset    float64 // from a stored number to the unit
	samples, within int     // in a record: how many there are, and at which byte they start
}

func (s signal) isAnnotations() bool {
	return s.label == "EDF Annotations" || s.label == "BDF Annotations"
}

// fields reads the fixed-width fields of a header in order, and keeps the first error.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) text(width int) string {
	field, _, _ := bytes.Cut(f.rest[:width], []byte{0})
	f.rest = f.rest[width:]
	return strings.TrimSpace(format.HeaderText(field))
}

func (f *fields) number(width int, what string, least, most float64) float64 {
	text := f.text(width)
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err == nil && value >= least && value <= most {
		return value
	}
	if f.err == nil {
		f.err = fmt.Errorf("the header gives %q as %s: %w", text, what, format.ErrTruncated)
	}
	return least
}

func readHeader(file io.ReaderAt) (h header, err error) {
	f := fields{rest: format.BytesAt(file, 0, headerBytes)}
	if len(f.rest) < headerBytes {
		return h, format.ErrTruncated
	}
	h.variant, h.sampleBytes = "EDF", 2
	if f.rest[0] == bdfMagic[0] {
		h.variant, h.sampleBytes = "BDF", 3
	}
	f.text(8 + 80 + 80) // the version, the patient and the recording
	h.start, _ = time.Parse("02.01.0615.04.05", f.text(8+8))
	f.text(8) // the header's size
	if reserved := f.text(44); len(reserved) >= 5 && reserved[3] == '+' {
		h.variant += reserved[3:5]
	}
	h.records = int(f.number(8, "the number of records", -1, 1e8))
	h.recordSeconds = f.number(8, "a record's duration", 0, recording.MaxSeconds)
	count := int(f.number(4, "the number of signals", 1, recording.MaxChannels))
	if f.err != nil {
		return h, f.err
	}
	return h, h.readSignals(file, count)
}

func (h *header) readSignals(file io.ReaderAt, count int) error {
	f := fields{rest: format.BytesAt(file, headerBytes, count*headerBytes)}
	if len(f.rest) < count*headerBytes {
		return format.ErrTruncated
	}
	// The header gives one field for all the signals, and then the next field.
	texts := func(width int) []string {
		return lists.Map(lists.Range(0, count), func(int) string { return f.text(width) })
	}
	labels := texts(16)
	numbers := func(what string, least, most float64) []float64 {
		return lists.Map(labels, func(label string) float64 { return f.number(8, fmt.Sprintf("the %s of %q", what, label), least, most) })
	}
	limits := func(what string) []float64 { return numbers(what, -math.MaxFloat32, math.MaxFloat32) }
	transducers, units := texts(80), texts(8)
	lowest, highest := limits("physical minimum"), limits("physical maximum")
	lowestStored, highestStored := limits("digital minimum"), limits("digital maximum")
	texts(80) // the filters
	samples := numbers("samples per record", 1, 1e8)
	for i, label := range labels {
		s := signal{label: label, unit: units[i], gain: 1, samples: int(samples[i]), within: h.recordBytes}
		// BioSemi's codes are the stored numbers, whatever the header says of their range.
		isStatus := h.sampleBytes == 3 &&
			(strings.EqualFold(units[i], "Boolean") || strings.EqualFold(transducers[i], "Triggers and Status"))
		if !isStatus && highest[i] != lowest[i] && highestStored[i] != lowestStored[i] {
			s.gain = (highest[i] - lowest[i]) / (highestStored[i] - lowestStored[i])
			s.offset = lowest[i] - s.gain*lowestStored[i]
		}
		h.signals = append(h.signals, s)
		h.recordBytes += s.samples * h.sampleBytes
	}
	return f.err
}

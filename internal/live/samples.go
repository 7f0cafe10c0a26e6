package live

// The stream's samples, as JSON or as bytes.

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
)

// A sampleSource is what earlier lines have said of the samples, which holds until another says otherwise.
type sampleSource struct {
	rows   []int // of the model's channels, among so many
	count  int
	factor float64 // to the model's unit; 0 stands for 1
	fault  error   // in what was said, which spoils all samples
	// unasked counts the samples that have come with nothing to answer them for, and is −1 once there is an event.
	unasked  int
	warnings []string // for the next answer
}

// describe takes the keys that say what the samples are.
func (s *sampleSource) describe(request request, model expected) (err error) {
	if request.rate != 0 && math.Abs(request.rate / *model.Rate - 1) > 1e-3 {
		return fmt.Errorf("the samples' rate is %g Hz, but the model's is %g Hz; resample them, or train at their rate",
			request.rate, *model.Rate)
	}
	if request.unit != "" && model.Unit != nil {
		var possible bool
		if s.factor, possible = format.Conversion(format.Unit(request.unit), *model.Unit); !possible {
			return fmt.Errorf("the samples are in %s, but the model's unit is %s", request.unit, *model.Unit)
		}
	}
	if request.channels != nil && model.Channels != nil {
		s.count = len(request.channels)
		s.rows, err = format.Positions(request.channels, model.Channels)
	}
	return err
}

// conformed returns the model's channels, in its unit.
func (s *sampleSource) conformed(samples [][]float64) ([][]float64, error) {
	if s.rows != nil && len(samples) > 0 {
		if len(samples) != s.count {
			return nil, fmt.Errorf("there are %d rows of samples for %d names of channels", len(samples), s.count)
		}
		samples = lists.Pick(samples, s.rows)
	}
	for _, channel := range samples {
		floats.Scale(cmp.Or(s.factor, 1), channel)
	}
	return samples, s.fault
}

// A marked is what an event's answer gives back.
type marked struct{ event, id json.RawMessage }

func (r *Server) answerSamples(request request) ([]Output, error) {
	if r.spec.Windowing == nil {
		return nil, r.stream.Mark(nil, 0) // which says why not
	}
	if request.rate != 0 || request.unit != "" || request.channels != nil {
		r.source.fault = r.source.describe(request, expectedBy(r.spec))
	}
	if request.confounds != nil {
		r.stream.SetConfounds(request.confounds)
	}
	samples, err := r.source.conformed(request.samples)
	if err = cmp.Or(r.source.fault, err); err != nil {
		return nil, err
	}
	if request.event != nil {
		if err := r.stream.Mark(marked{request.event, request.id}, request.offset); err != nil {
			return nil, err
		}
	}
	r.source.warnings = lists.Distinct(append(r.source.warnings, r.unsaid(request.ignored(r.spec))...))
	r.noticeSilence(request.event != nil, samples)
	return r.push(samples, request.id)
}

// noticeSilence tells whoever waits for answers that none will come.
func (r *Server) noticeSilence(hasEvent bool, samples [][]float64) {
	const patience = 30 // seconds
	if hasEvent || r.live.Every > 0 {
		r.source.unasked = -1
	}
	if r.source.unasked < 0 || len(samples) == 0 {
		return
	}
	if r.source.unasked += len(samples[0]); float64(r.source.unasked) > patience*r.spec.Windowing.Rate {
		r.source.unasked = -1
		fmt.Fprintf(r.stderr, "warning: samples are answered only with %s, or after a line's \"event\"\n", option.Every.Is("SECONDS"))
	}
}

// push gives a periodic answer the id of the line that completes its window.
func (r *Server) push(samples [][]float64, id json.RawMessage) (outputs []Output, err error) {
	answers, err := r.stream.Push(samples)
	for _, a := range answers {
		a.Warnings, r.source.warnings = append(r.source.warnings, a.Warnings...), nil
		output := r.outputOf(a)
		output.ID, output.Time = id, &a.Time
		if m, isEvent := a.Event.(marked); isEvent {
			output.ID, output.Event = m.id, m.event
		}
		outputs = append(outputs, output)
	}
	return outputs, err
}

// ReadBinary pushes whatever whole samples have come, so that no answer waits for a buffer to fill.
func (r *Server) ReadBinary(stdin io.Reader) error {
	const width = 4
	channels := expectedBy(r.spec).Size
	frame, length := width*channels, format.PieceLength(channels)
	buffer, piece, filled := make([]byte, frame*length), format.NewPiece(channels, length), 0
	for {
		count, failed := stdin.Read(buffer[filled:])
		filled += count
		whole := filled / frame * frame
		for i := range piece {
			piece[i] = piece[i][:whole/frame]
			for t := range piece[i] {
				piece[i][t] = float64(math.Float32frombits(binary.LittleEndian.Uint32(buffer[t*frame+i*width:])))
			}
		}
		filled = copy(buffer, buffer[whole:filled])
		outputs, err := r.push(piece, nil)
		switch err = cmp.Or(err, r.print(outputs)); {
		case err != nil:
			return err
		case errors.Is(failed, io.EOF) && filled > 0:
			return fmt.Errorf("the input ends %d bytes into a sample; each is %d float32, one for each of the model's channels", filled, channels)
		case errors.Is(failed, io.EOF):
			return nil
		case failed != nil:
			return failed
		}
	}
}

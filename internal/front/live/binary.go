package live

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// ReadBinary reads interleaved little-endian float32 samples until the input ends. It pushes whatever whole samples
// have come, so that no answer waits for a buffer to fill.
func (s *Server) ReadBinary(stdin io.Reader) error {
	const width = 4
	channels := expectedBy(s.spec).Size
	frame, length := width*channels, recording.PieceLength(channels)
	buffer, piece, filled := make([]byte, frame*length), recording.NewPiece(channels, length).Samples, 0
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
		outputs, err := s.push(piece, nil)
		switch err = cmp.Or(err, s.print(outputs)); {
		case err != nil:
			return err
		case errors.Is(failed, io.EOF) && filled > 0:
			return fmt.Errorf("the input ends %d bytes into a sample; each is %d float32, one for each of the model's channels",
				filled, channels)
		case errors.Is(failed, io.EOF):
			return nil
		case failed != nil:
			return failed
		}
	}
}

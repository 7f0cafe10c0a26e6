package recording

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
	// IsOwnRow is true if the word had a row of its own between two samples, so that no sample is missing.
	IsOwnRow bool
}

// PieceLength is how many samples of that many channels make a piece that stays in the processor's cache.
func PieceLength(channels int) int { return max(1, (1<<16)/channels) }

// NewPiece returns an empty piece with capacity for length samples of each channel.
func NewPiece(channels, length int) Piece {
	p := Piece{Samples: make([][]float64, channels)}
	for i := range p.Samples {
		p.Samples[i] = make([]float64, 0, length)
	}
	return p
}

// Empty removes the samples from a piece, and keeps its capacity.
func (p *Piece) Empty() {
	for i := range p.Samples {
		p.Samples[i] = p.Samples[i][:0]
	}
	p.Words, p.Lines = p.Words[:0], p.Lines[:0]
}

// InMemory returns a ReadFunc for samples that are in memory, with a slice for each channel.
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

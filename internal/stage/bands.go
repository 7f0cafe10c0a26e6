package stage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/person"
	"github.com/spdrmlr/spdrmlr/internal/signal"
	"github.com/spdrmlr/spdrmlr/internal/signalgraph"
)

// Bands embeds a trial as a block-diagonal matrix of its cospectra in a few bands, for flicker and other rhythms.
type Bands struct {
	Bands []signal.Band `json:"bands"` // the best first
	// Fewest is half the samples of the shortest training trial. Fewer would blur the bands together.
	Fewest int `json:"fewest_samples"`
}

func init() {
	register(func() Stage { return &Bands{} })
	embeddingKinds[InBands] = embeddingKind{
		meaning:     "its real cospectra in the bands that best told the classes apart",
		variants:    []Embedding{{Kind: InBands, Bands: 4}, {Kind: InBands, Bands: 2}, {Kind: InBands, Bands: 1}},
		size:        func(e Embedding, channels, _ int) int { return e.Bands * channels },
		lacks:       func(e Embedding, shortest, _ int) string { return atLeast(samplesForBands(e.Bands), shortest) },
		fit:         fitBands,
		readsLabels: true,
	}
}

// samplesForBands leaves room for that many, wherever the first ones fall.
func samplesForBands(count int) int { return 4 * signal.NarrowestBand * count }

func fitBands(env job.Env, e Embedding, training *dataset.Set) (Stage, error) {
	const enoughTrials = 1000
	b := &Bands{Fewest: shortestOf(training) / 2}
	sample := training.Subset(lists.Sample(training.Len(), enoughTrials, 0))
	spectra := make([]signal.Spectrum, sample.Len())
	err := eachRow(env, sample, func(row int) error {
		spectra[row] = signal.SpectrumOf(sample.Trials[row])
		return nil
	})
	if err != nil {
		return nil, err
	}
	search := signal.NewBandSearch(lists.Map(Contrasts(sample), func(rows []int) []signal.Spectrum { return lists.Pick(spectra, rows) }))
	scores := make([][]float64, len(search.Bands))
	err = env.Single().InChunks(env, len(scores), 1, func(i, _ int) error {
		scores[i] = search.Scores(search.Bands[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.Bands = search.Choose(scores, e.Bands)
	return b, nil
}

// Name implements Stage.
func (*Bands) Name() string { return InBands }

// Size implements Stage.
func (b *Bands) Size(n int) (int, error) {
	outOfRange := func(band signal.Band) bool { return !(0 <= band[0] && band[0] < band[1] && band[1] < 1) }
	if len(b.Bands) == 0 || slices.ContainsFunc(b.Bands, outOfRange) || b.Fewest < signal.NarrowestBand {
		return 0, errors.New("the bands are out of range")
	}
	return len(b.Bands) * n, nil
}

// Kind implements Embedder.
func (*Bands) Kind() string { return InBands }

// Needs implements Embedder.
func (b *Bands) Needs() string { return fmt.Sprintf("trials of at least %d samples", b.Fewest) }

// Samples implements Embedder.
func (b *Bands) Samples() int { return b.Fewest }

// Serves implements Selective.
func (b *Bands) Serves(rows *dataset.Set) []bool {
	return lists.Map(TrialLengths(rows), func(samples int) bool { return samples >= b.Fewest })
}

// Transform implements Stage.
func (b *Bands) Transform(env job.Env, rows *dataset.Set, found *Findings) (*dataset.Set, error) {
	embedded, err := embed(env, rows, found, len(b.Bands)*rows.Size, func(row int) ([]float64, error) {
		return matrix.BlockDiagonal(lists.Map(b.Bands, signal.SpectrumOf(rows.Trials[row]).Cospectrum)), nil
	})
	embedded.Bands = len(b.Bands)
	return embedded, err
}

// Build implements Graphical.
func (b *Bands) Build(_ job.Env, in Nodes, _ person.ID) (Nodes, error) {
	return Nodes{Matrices: signalgraph.BlockDiagonal(signalgraph.Cospectra(in.Trials, b.Bands))}, nil
}

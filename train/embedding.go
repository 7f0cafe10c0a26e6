package train

// The step of the search that chooses which matrix a trial becomes.

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// largestEmbedding bounds the rows of a matrix, and so the time.
const largestEmbedding = 96

// variantsOf lists those of a kind of embedding. The first that fits is taken where there is no search.
func variantsOf(kind string) (variants []stage.Embedding) {
	switch kind {
	case stage.Plain, stage.WithMean, stage.WithEvoked:
		return []stage.Embedding{{Kind: kind}}
	case stage.InBands:
		return []stage.Embedding{{Kind: kind, Bands: 4}, {Kind: kind, Bands: 2}, {Kind: kind, Bands: 1}}
	case stage.WithDelays:
		for _, copies := range []int{4, 2} {
			for _, lag := range []int{1, 2, 4, 8} {
				variants = append(variants, stage.Embedding{Kind: kind, Copies: copies, Lag: lag})
			}
		}
	}
	return variants
}

// sizedFor returns the rows with an embedding's size, from which memory is reckoned.
func (t training) sizedFor(e stage.Embedding) training {
	t.embeddedSize = e.Size(t.channels, t.contrasts())
	return t
}

// embeddings lists those that the options and the trials leave open.
func (o Options) embeddings(rows training) ([]stage.Embedding, error) {
	plain := variantsOf(stage.Plain)
	if o.Embedding == stage.Plain || o.Embedding == auto && (!o.searchesRMLR() || rows.inBatches) {
		return plain, nil
	}
	lengths := stage.TrialLengths(rows.Set)
	shortest, longest := slices.Min(lengths), slices.Max(lengths)
	size := func(e stage.Embedding) int { return rows.sizedFor(e).embeddedSize }
	possible := func(e stage.Embedding) bool {
		return shortest > 0 && e.Takes(shortest, longest) && rows.sizedFor(e).bytesPerRow()*int64(rows.Len()) <= o.MaxMemory
	}
	if o.Embedding == auto {
		others := slices.Concat(lists.Map([]string{stage.WithMean, stage.WithDelays, stage.WithEvoked, stage.InBands}, variantsOf)...)
		return append(plain, lists.Keep(others, func(e stage.Embedding) bool {
			_, err := o.headsAfter(e, rows) // a negative β bounds the size
			return possible(e) && (e.Kind != stage.WithMean || rows.keepsLevel()) && size(e) <= largestEmbedding && err == nil
		})...), nil
	}
	variants := lists.Keep(variantsOf(o.Embedding), possible)
	if variants == nil || rows.isSample() {
		return nil, o.refuseEmbedding(rows, shortest, longest)
	}
	limit := max(largestEmbedding, slices.Min(lists.Map(variants, size)))
	return lists.Keep(variants, func(e stage.Embedding) bool { return size(e) <= limit }), nil
}

// keepsLevel holds unless a band-pass has taken away the signals' mean.
func (t training) keepsLevel() bool {
	return t.Windowing == nil || len(t.Windowing.Band) == 0 || t.Windowing.Band[0][0] == 0
}

func (o Options) refuseEmbedding(rows training, shortest, longest int) error {
	refuse := func(format string, args ...any) error {
		return problem.Option(option.Embedding, o.Embedding, format, args...)
	}
	takes := slices.ContainsFunc(variantsOf(o.Embedding), func(e stage.Embedding) bool { return e.Takes(shortest, longest) })
	switch {
	case shortest == 0 && rows.Estimator == "":
		return refuse("it needs trials of channels by time, and %s holds matrices; give the trials, or leave it out", rows.Name())
	case shortest == 0:
		return refuse("it needs real trials in one band, which take at most a quarter of %s; those of %s are not such",
			option.MaxMemory, rows.Name())
	case takes:
		return refuse("its matrices would exceed %s; raise that, or give fewer trials", option.MaxMemory)
	case o.Embedding == stage.WithEvoked:
		return refuse("it needs trials of one length, and those of %s have from %d to %d samples; cut them alike", rows.Name(), shortest, longest)
	}
	return refuse("the shortest trial of %s has %d samples, too few for it; give longer ones, or leave it out", rows.Name(), shortest)
}

// chooseEmbedding tries them under a quick head. The steps that follow search the heads.
func (s *search) chooseEmbedding(env job.Env, rows training, o Options) error {
	embeddings, err := o.embeddings(rows)
	if err != nil {
		return err
	}
	if s.embedding = embeddings[0]; len(embeddings) == 1 || !o.searchesRMLR() {
		return nil
	}
	screen, err := newScreen(rows, embeddings, o)
	if screen == nil {
		return err
	}
	if s.embeddings, err = screen.rounds(env, embeddings); err == nil {
		s.embedding = screen.winner(s.embeddings).embedding()
	}
	return err
}

func (s *search) plainIsFarBehind() bool {
	return s.embeddings != nil && !s.embeddings[0].isEmbedded() && s.embeddings[0].isFarBehind(s.embeddings[best(s.embeddings)])
}

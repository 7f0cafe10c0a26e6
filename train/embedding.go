package train

// The step of the search that chooses which matrix a trial becomes.

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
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
	if o.Embedding == stage.Plain || o.Embedding == auto && (o.Model != models.RMLR || !o.searches() || rows.inBatches) {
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
			return possible(e) && size(e) <= largestEmbedding && err == nil
		})...), nil
	}
	variants := lists.Keep(variantsOf(o.Embedding), possible)
	if variants == nil || rows.isSample() {
		return nil, o.refuseEmbedding(rows, shortest, longest)
	}
	limit := max(largestEmbedding, slices.Min(lists.Map(variants, size)))
	return lists.Keep(variants, func(e stage.Embedding) bool { return size(e) <= limit }), nil
}

func (o Options) refuseEmbedding(rows training, shortest, longest int) error {
	refuse := func(format string, args ...any) error {
		return problem.Option("Options.Embedding", o.Embedding, format, args...)
	}
	takes := slices.ContainsFunc(variantsOf(o.Embedding), func(e stage.Embedding) bool { return e.Takes(shortest, longest) })
	switch {
	case shortest == 0 && rows.Estimator == "":
		return refuse("it needs trials of channels by time, and %s holds matrices; give the trials, or leave it out", rows.Name())
	case shortest == 0:
		return refuse("it needs real trials in one band, which take at most a quarter of Options.MaxMemory; those of %s are not such",
			rows.Name())
	case takes:
		return refuse("its matrices would exceed Options.MaxMemory; raise that, or give fewer trials")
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
	if s.embedding = embeddings[0]; len(embeddings) == 1 || o.Model != models.RMLR || !o.searches() {
		return nil
	}
	screen, err := newScreen(rows, embeddings, o)
	if screen == nil {
		return err
	}
	if s.embeddings, err = screen.rounds(env, embeddings); err == nil {
		s.embedding = withMostBands(s.embeddings).embedding()
	}
	return err
}

// rounds returns each embedding that it tries at its best.
func (s *screen) rounds(env job.Env, embeddings []stage.Embedding) ([]Candidate, error) {
	hasFour := func(e stage.Embedding) bool { return e.Copies == 4 }
	first := slices.DeleteFunc(slices.Clone(embeddings), hasFour)
	scored, err := s.run(env, "comparing embeddings", lists.Map(first, s.quick.embeddedAs))
	if err != nil {
		return nil, err
	}
	if four := lists.Keep(embeddings, hasFour); four != nil {
		more, err := s.run(env, "trying more delays", []Candidate{s.quick.embeddedAs(spanningLike(four, scored))})
		if err != nil {
			return nil, err
		}
		scored = append(scored, more...)
	}
	return scored, s.playOff(env, scored)
}

// playOff gives the best of each kind a second metric, where several are close, and keeps each one's better score.
func (s *screen) playOff(env job.Env, scored []Candidate) error {
	var near []int
	for _, kind := range lists.Partition(lists.Map(scored, func(c Candidate) string { return c.Embedding })) {
		if i := kind[best(lists.Pick(scored, kind))]; !scored[i].isFarBehind(scored[best(scored)]) {
			near = append(near, i)
		}
	}
	if len(near) < 2 || s.isSlow || s.options.Metric != "" {
		return nil
	}
	again, err := s.run(env, "comparing the closest again", changed(lists.Pick(scored, near), func(c *Candidate) {
		c.Metric, c.Theta = manifold.PEM, 0.25
	}))
	for k, c := range again {
		if c.beats(scored[near[k]]) {
			scored[near[k]] = c
		}
	}
	return err
}

// spanningLike picks, of delays with four copies, the one at half the lag that was best for two, which spans a little more.
// Four copies take ten times as long, so only that one is tried.
func spanningLike(four []stage.Embedding, scored []Candidate) stage.Embedding {
	two := lists.Keep(scored, func(c Candidate) bool { return c.Copies == 2 })
	distance := func(e stage.Embedding) float64 {
		return math.Abs(math.Log2(float64(2*e.Lag) / float64(two[best(two)].Lag)))
	}
	return slices.MinFunc(four, func(a, b stage.Embedding) int { return cmp.Compare(distance(a), distance(b)) })
}

// isFarBehind holds for a loss that neither chance nor another metric is likely to make up.
func (c Candidate) isFarBehind(leader Candidate) bool {
	const margin = 0.1
	return leader.loss() < (1-margin)*c.loss()
}

// withMostBands is the best candidate or, if that has bands, the one with most that is not far behind it.
// A band that is not needed costs little, and one that is missing costs a class.
func withMostBands(scored []Candidate) Candidate {
	leader := scored[best(scored)]
	chosen := leader
	for _, c := range scored {
		if leader.Bands > 0 && c.Bands > chosen.Bands && c.isScored() && !c.isFarBehind(leader) {
			chosen = c
		}
	}
	return chosen
}

func (s *search) plainIsFarBehind() bool {
	return s.embeddings != nil && !s.embeddings[0].isEmbedded() && s.embeddings[0].isFarBehind(s.embeddings[best(s.embeddings)])
}

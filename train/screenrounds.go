package train

// Which embeddings the screen tries, in what order, and how near ties are settled.

import (
	"cmp"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/manifold"
)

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

// winner is the plain covariance, if that was tried, unless another makes the held-out labels some seven times as likely.
// On a few dozen trials, the best of many embeddings would otherwise win by chance.
func (s *screen) winner(scored []Candidate) Candidate {
	const evidence = 2 // in nats
	held := 0
	for _, fold := range s.folds {
		held += len(fold.Held)
	}
	plain, leader := scored[0], scored[best(scored)]
	if !plain.isEmbedded() && float64(plain.loss()-leader.loss())*float64(held) < evidence {
		return plain
	}
	return withMostBands(scored)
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

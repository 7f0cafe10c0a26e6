package train

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// A search is what its steps have found so far. Each step has a file.
type search struct {
	embedding stage.Embedding
	// The candidates that each step scored.
	embeddings, withinGroups, shared []Candidate
	// finalists has the rivals for each of the model's pipelines, in the order that rows try them. Only networks have several.
	finalists [][]Candidate
}

// chooseShared finds the classifiers for all who have no head of their own, on folds of whole groups.
func (s *search) chooseShared(env job.Env, rows training, o Options) (err error) {
	personal := s.finalists != nil
	if personal && o.knownOnly && rows.servedBy(s.finalists[0][0]).Len() == rows.Len() {
		plain, err := o.heads(rows.channels, rows.Len())
		s.finalists = append(s.finalists, plain[:min(1, len(plain))])
		return err
	}
	if s.shared, err = o.candidates(env, rows, s.embedding); err != nil {
		return err
	}
	if s.plainIsFarBehind() { // and will serve only what the embedding cannot
		s.shared = lists.Keep(s.shared, func(c Candidate) bool { return c.isEmbedded() || c.Geometry == s.shared[0].Geometry })
	}
	if o.searchesRMLR() {
		if err := s.scoreShared(env, rows.sizedFor(s.embedding), o, !personal); err != nil {
			return err
		}
	}
	s.finalists = append(s.finalists, o.finalists(s.shared)...)
	return nil
}

func (s *search) scoreShared(env job.Env, rows training, o Options, hasTheWinner bool) (err error) {
	design := rows.task.Design(rows.Set, rows.confounds)
	c := newContest(rows, design, design.Folds(defaultFolds), o)
	if c == nil {
		env.Warnf("no fold can be scored, as no class is in two of them, so there is no search: the model is %s", o.finalists(s.shared)[0][0])
		return nil
	}
	if s.shared, err = c.round(env, "searching", s.shared, o.penalties()); err != nil || !hasTheWinner {
		return err
	}
	s.shared, err = c.extended(env, s.shared, o.finalists(s.shared)[0][0])
	return err
}

func changed(candidates []Candidate, change func(c *Candidate)) []Candidate {
	return lists.Map(candidates, func(c Candidate) Candidate {
		change(&c)
		return c
	})
}

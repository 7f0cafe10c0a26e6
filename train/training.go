package train

import (
	"fmt"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/task"
	"github.com/spdrmlr/spdrmlr/models"
)

// training is the rows that one model is fitted on, in memory, and what is decided from them alone.
type training struct {
	study
	// all has the same rows, or else the rest too, perhaps on disk, if memory holds only a sample.
	all      *dataset.Set
	admitted int   // how many rows there were, with the outliers
	outliers []int // among those
	channels int   // that the conditioning keeps
	balanced bool
	// inBatches holds for an SPDRMLR that is trained in mini-batches.
	inBatches bool
	// fitConditioning knows that of these rows already.
	fitConditioning stage.Fitter
}

func (s study) forTraining(env job.Env, o Options) (t training, err error) {
	found := s.inspection
	if found == nil {
		if found, err = stage.Inspect(env, s.Set); err != nil {
			return t, err
		}
	}
	t = training{study: s, admitted: s.Len(), channels: len(found.Conditioning.Kept), balanced: s.isBalanced(o)}
	if t.outliers = s.outliersAmong(found.Wild); t.outliers != nil {
		t.study = s.subset(lists.Without(s.Len(), t.outliers))
	}
	t.all = t.Set
	if t.exceedsMemory() {
		if t.Set, err = t.Subset(lists.Sample(t.Len(), t.capacity, o.Seed)).Load(); err != nil {
			return t, err
		}
		env.Warn(samplingWarning(t.Len(), o))
	}
	if t.all.OnDisk() { // whose duplicates nothing has looked for yet
		env.Warn(task.Duplicates(t.Set)...)
	}
	t.inBatches = o.Model == models.RMLR && t.isSample() || o.inBatches(t.study)
	t.fitConditioning = stage.FitConditioningOf(t.Set, found.Conditioning)
	return t, nil
}

// outliersAmong keeps the wild rows of a class that is mostly like them, as a seizure's may be.
func (s study) outliersAmong(wild []int) (outliers []int) {
	if wild == nil || s.task.Regression {
		return wild
	}
	counts := s.task.Counts(s.Set)
	for _, rows := range lists.Split(wild, s.Labels) {
		if 2*len(rows) < counts[s.task.Class(s.Set, rows[0])] {
			outliers = append(outliers, rows...)
		}
	}
	return outliers
}

func samplingWarning(size int, o Options) string {
	const cause = "a fit on all the matrices would exceed %s, so "
	if o.Model == models.MDM {
		return fmt.Sprintf(cause+"each mean is that of a sample, of %d in all", option.MaxMemory, size)
	}
	return fmt.Sprintf(cause+"a sample of %d gives the start, and training goes on in mini-batches", option.MaxMemory, size)
}

func (t training) isSample() bool { return t.all != t.Set }

// whole is the study of all the rows, of which these may be a sample.
func (t training) whole() study {
	t.Set = t.all
	return t.study
}

// only keeps some of the rows, which must be no sample.
func (t training) only(rows []int) training {
	if len(rows) < t.Len() {
		t.study = t.subset(rows)
		t.all, t.capacity = t.Set, len(rows)
	}
	return t
}

// contrasts is how many classes an embedding tells apart. A regression's are thirds.
func (t training) contrasts() int {
	if t.task.Regression {
		return 3
	}
	return len(t.task.Outputs)
}

// problem is what a head is fitted to. held may be nil.
func (t training) problem(c Candidate, train, held *dataset.Set) *head.Problem {
	p := &head.Problem{Task: t.task, Train: train, Held: held, Balanced: t.balanced, Capacity: t.capacity}
	if c.isEmbedded() && c.Kind == models.RMLR && !t.inBatches {
		p.Blocks = train.Bands
	}
	if c.Recentred {
		p.AssumeCentred()
	}
	return p
}

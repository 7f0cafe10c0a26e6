package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stack"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/internal/study"
)

// From trials to a member's tangent vectors, in the same way for the search and for the final fit.

// A joining is some rows, ready for any member. Many goroutines may use it at once.
type joining struct {
	rows      study.Training
	candidate Candidate
	lesson    stack.Lesson
	// decode takes the lesson's targets back to their own units, in place.
	decode func(outputs []float64) []float64

	// front standardises a trial, and joined has no members yet.
	front  stage.List
	joined *stage.Joined
	// ready has the trials of as many rows as there is room for, which keep their spectra. The others' are nil.
	ready []*member.Trial
	// plain is nil unless the plan joins nothing. It then has the conditioned matrices, which stand for the only member.
	plain *dataset.Set
}

func newJoining(env job.Env, rows study.Training, c Candidate) (j *joining, err error) {
	j = joining{candidate: c, ready: make([]*member.Trial, rows.Len())}.labelledAs(rows)
	if rows.Plan.Join == nil {
		_, j.plain, err = stage.RecipeOf(append(firstSteps(rows), stage.Step{Fit: rows.FitConditioning})).Fit(env, rows.Set)
		return j, err
	}
	some := lists.Sample(rows.Len(), rows.Plan.ReadyRows, rows.Plan.Seed)
	asForAll := func(job.Env, *dataset.Set) (stage.Stage, error) {
		return &stage.Conditioner{Conditioning: rows.Conditioning}, nil
	}
	var standardised *dataset.Set
	j.front, standardised, err = append(stage.RecipeOf(firstSteps(rows)), stage.Standardising(asForAll)).Fit(env, rows.Subset(some))
	if err != nil {
		return nil, err
	}
	j.joined = stage.NewJoined(standardised)
	for i, row := range some {
		j.ready[row], standardised.Trials[i] = j.joined.Trial(standardised, i), nil
	}
	return j, nil
}

// labelledAs returns a joining of the same rows, with the labels that they have here.
func (j joining) labelledAs(rows study.Training) *joining {
	problem := &head.Problem{Task: rows.Task, Train: rows.Set, Balanced: rows.Plan.IsBalanced}
	j.rows = rows
	j.lesson.Targets, j.lesson.Weights, j.decode = problem.Coded()
	if j.lesson.AreClasses = !rows.Task.Regression; j.candidate.IsPersonal() {
		j.lesson.People = lists.Partition(rows.Groups)
	}
	return &j
}

// sizesOf has the side of each of a member's matrices.
func (j *joining) sizesOf(m member.Member) []int {
	if j.plain != nil {
		return []int{j.plain.Size}
	}
	return j.joined.With(m).Sizes()
}

// embedded returns some rows with a member's matrices.
func (j *joining) embedded(env job.Env, m member.Member, rows []int) (*dataset.Set, error) {
	if j.plain != nil {
		return j.plain.Subset(rows), nil
	}
	joined := j.joined.With(m)
	if ready := lists.Pick(j.ready, rows); !slices.Contains(ready, nil) {
		return joined.Embed(env, j.rows.Subset(rows), func(row int) *member.Trial { return ready[row] })
	}
	all, trial := j.rows.Subset(rows), j.rows.Trials[0]
	all.Matrices, all.Trials = nil, nil
	for some := range slices.Chunk(rows, 1+numbersAtOnce/(len(trial)*len(trial[0]))) {
		piece, err := append(slices.Clone(j.front), joined).Transform(env, j.rows.Subset(some), nil)
		if err != nil {
			return nil, err
		}
		all.Matrices, all.Size = append(all.Matrices, piece.Matrices...), piece.Size
	}
	return all, nil
}

// numbersAtOnce bounds the copies of trials, and the matrices, that are on their way to becoming vectors.
const numbersAtOnce = 1 << 20

// project fits a space's references, and finds every row's vector. Only the matrices of a few rows are held at a time.
func (j *joining) project(env job.Env, s *space) error {
	c := j.candidate
	forMeans := stage.RowsForMeans(j.rows.Set, c.Recentred, env.Rough && c.IsPersonal() && len(j.rows.Sessions) == 0)
	rows, err := j.embedded(env, s.member, forMeans)
	if err != nil {
		return err
	}
	if env, err = s.fitReferences(env, c, j.sizesOf(s.member), rows); err != nil {
		return err
	}
	s.vectors = make([][]float64, j.rows.Len())
	keep := func(places []int, rows *dataset.Set) error {
		projected, err := s.stage().Transform(env, rows, nil)
		for i := 0; err == nil && i < len(places); i++ {
			s.vectors[places[i]] = projected.Matrices[i]
		}
		return err
	}
	if err := keep(forMeans, rows); err != nil {
		return err
	}
	const batch = 64 // Whole batches need no padding.
	for some := range slices.Chunk(lists.Without(j.rows.Len(), forMeans), batch*(1+numbersAtOnce/rows.Size/batch)) {
		if rows, err = j.embedded(env, s.member, some); err == nil {
			err = keep(some, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fitReferences returns the env in which to find the vectors. A search needs few digits, and takes float32 wherever that leaves enough.
func (s *space) fitReferences(env job.Env, c Candidate, sizes []int, rows *dataset.Set) (_ job.Env, err error) {
	fit := func(env job.Env) (err error) {
		if !c.Recentred {
			s.product, err = stage.FitProduct(env, c.Geometry, sizes, rows)
		} else if s.recentred, err = stage.FitRecentredProduct(env, c.Geometry, sizes, rows, c.IsPersonal()); err == nil {
			s.product = s.recentred.Product
		}
		return err
	}
	if quick := env.InFloat32(); env.Rough && quick.DType != env.DType {
		if err := fit(quick); err != nil || s.product.SuitsFloat32() {
			return quick, err
		}
	}
	return env, fit(env)
}

// learned fits a member to those of some rows that are ready.
func (j *joining) learned(m member.Member, train []int) (member.Member, error) {
	if !m.Learns() {
		return m, nil
	}
	train = lists.Keep(train, func(row int) bool { return j.ready[row] != nil })
	rows := j.rows.Subset(train)
	classes := lists.Partition(rows.Labels)
	if j.rows.Task.Regression {
		classes = stage.Contrasts(rows)
	}
	return m.Learn(lists.Map(classes, func(own []int) []*member.Trial { return lists.Pick(j.ready, lists.Pick(train, own)) }))
}

// A space is a fitted member's tangent space, with the vector of every row.
type space struct {
	member  member.Member
	product *stage.Product
	// recentred is nil unless each group has a reference. It then has the product inside it.
	recentred *stage.RecentredProduct
	vectors   [][]float64
}

// spaceOf reads the labels of the training rows alone. The references and the scale read none, and are those of all the rows.
// The vectors have a variance of 1 in all or, if the labels are to weigh the matrices, in each.
func (j *joining) spaceOf(env job.Env, m member.Member, train []int) (s *space, err error) {
	s = &space{}
	if s.member, err = j.learned(m, train); err != nil {
		return nil, err
	}
	if err := j.project(env, s); err != nil {
		return nil, err
	}
	variances := s.variances()
	if !m.Weighs() {
		variances = slices.Repeat([]float64{floats.Sum(variances)}, len(variances))
	}
	if !ops.Finite(floats.Sum(variances)) {
		return nil, problem.Data(j.rows.Name(), "its trials' matrices are not finite in this arithmetic; try %s, or %s",
			option.DType.Is("float64"), option.Embedding.Is("plain"))
	}
	// What varies by no more than rounding is left as small as it is.
	rounding := ops.Epsilon(env.DType)
	s.product.Rescale(s.vectors, lists.Map(variances, func(v float64) float64 { return lists.Either(v > rounding, 1/math.Sqrt(v), 1) }))
	return s, nil
}

func (s *space) stage() stage.Stage {
	if s.recentred != nil {
		return s.recentred
	}
	return s.product
}

// variances has that of each matrix's vectors.
func (s *space) variances() []float64 {
	mean := matrix.Average(s.vectors)
	return lists.Map(s.product.Spans(), func(span [2]int) (variance float64) {
		gap := make([]float64, span[1]-span[0])
		for _, v := range s.vectors {
			floats.SubTo(gap, v[span[0]:span[1]], mean[span[0]:span[1]])
			variance += floats.Dot(gap, gap) / float64(len(s.vectors))
		}
		return variance
	})
}

// deconfounded returns every row's vector less the confounds' effect, which is found on the training rows. The stage is nil, and the
// vectors are the given ones, where there are no confounds.
func (j *joining) deconfounded(env job.Env, vectors [][]float64, train []int) ([][]float64, *stage.Deconfounding, error) {
	if j.rows.Confounds == nil {
		return vectors, nil, nil
	}
	rows := *j.rows.Set
	rows.Matrices, rows.Trials = vectors, nil
	d, err := stage.DeconfoundingOfVectors(j.rows.Confounds, rows.Subset(train))
	if err != nil {
		return nil, nil, err
	}
	cleaned, err := d.Transform(env, &rows, nil)
	if err != nil {
		return nil, nil, err
	}
	return cleaned.Matrices, d, nil
}

// weigh returns how much each of a member's matrices counts, by the labels of the training rows. It is 0 for those that hardly do.
func (j *joining) weigh(s *space, vectors [][]float64, train []int) []float64 {
	train = lists.Pick(train, lists.Sample(len(train), plan.MostWeighedRows, j.rows.Plan.Seed))
	weights := j.lesson.Weigh(vectors, s.product.Spans(), train)
	least := plan.LeastWeight * floats.Max(weights)
	weights = lists.Map(weights, func(weight float64) float64 { return lists.Either(weight < least, 0, weight) })
	return floats.ScaleTo(weights, 1/floats.Sum(weights), weights)
}

// weighted returns new vectors, of only the matrices that have a weight.
func (s *space) weighted(vectors [][]float64, weights []float64) [][]float64 {
	spans := s.product.Spans()
	return lists.Map(vectors, func(v []float64) (kept []float64) {
		for block, span := range spans {
			if from := len(kept); weights[block] > 0 {
				kept = append(kept, v[span[0]:span[1]]...)
				floats.Scale(math.Sqrt(weights[block]), kept[from:])
			}
		}
		return kept
	})
}

// judge takes the outputs for some rows, and may change them.
func (j *joining) judge(rows []int, outputs [][]float64) score.Tally {
	return score.TallyOf(lists.Map(lists.Range(0, len(rows)), func(i int) score.Outcome {
		return j.rows.Task.Judge(j.rows.Set, rows[i], j.decode(outputs[i]))
	}))
}

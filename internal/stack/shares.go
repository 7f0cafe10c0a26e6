package stack

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/matrix"
	"github.com/spdrmlr/spdrmlr/internal/plan"
	"github.com/spdrmlr/spdrmlr/internal/resample"
)

// Choosing each member's penalty and share from its held-out answers.

// A Pool is the answers of all members, at all penalties, for the same held-out rows.
type Pool struct {
	Lesson
	Folds []resample.Fold
	// Answers are by member, and then by penalty.
	Answers [][]Answers
	// Costs say how long each member takes, and those that get a share may take no more than the Budget together.
	Costs  []float64
	Budget float64
	// Usual is the member that is expected to have a share.
	Usual int
}

// A Blend is the members that get a share, and the place of each one's penalty.
type Blend struct {
	Members, Penalties []int
	Shares             []float64
}

// leastShare is given to the best member where none helps. The model then says little more than how common each class is.
const leastShare = 1e-3

// spans returns where each fold's rows lie among the answers.
func (p Pool) spans() (spans [][2]int) {
	end := 0
	for _, fold := range p.Folds {
		start := end
		end += len(fold.Held) * len(p.Targets[0])
		spans = append(spans, [2]int{start, end})
	}
	return spans
}

// Alone returns the blend of one member at its best penalty.
func (p Pool) Alone(member int) Blend {
	truth, weights := p.truth(p.Folds)
	return Blend{[]int{member}, []int{floats.MinIdx(errorsOf(p.Answers[member], truth, weights))}, []float64{1}}
}

func errorsOf(all []Answers, truth Answers, weights []float64) []float64 {
	return lists.Map(all, func(answers Answers) float64 { return answers.errorFrom(truth, weights) })
}

// Best returns the blend whose answers are nearest the truth.
func (p Pool) Best() Blend { return p.blend(p.truth(p.Folds)) }

// blend gives each member its best penalty, and then the shares of non-negative least squares, with a weak prior.
func (p Pool) blend(truth Answers, weights []float64) (b Blend) {
	errors := lists.Map(p.Answers, func(all []Answers) []float64 { return errorsOf(all, truth, weights) })
	penalties := lists.Map(errors, floats.MinIdx)
	columns := lists.Map(lists.Range(0, len(errors)), func(member int) []float64 { return p.Answers[member][penalties[member]] })
	gram, toTruth := make([][]float64, len(columns)), make([]float64, len(columns))
	for i, column := range columns {
		weighted := floats.MulTo(make([]float64, len(column)), column, weights)
		gram[i], toTruth[i] = lists.Map(columns, func(other []float64) float64 { return floats.Dot(weighted, other) }), floats.Dot(weighted,
			truth)
	}
	belief := plan.PriorRows * p.variance(truth, weights)
	for i := range gram {
		gram[i][i] += belief
	}
	toTruth[p.Usual] += belief * plan.UsualShare
	for allowed := lists.Range(0, len(columns)); ; {
		among := lists.Map(lists.Pick(gram, allowed), func(row []float64) []float64 { return lists.Pick(row, allowed) })
		shares := nonNegative(among, lists.Pick(toTruth, allowed))
		used := lists.Where(len(shares), func(i int) bool { return shares[i] > 0 })
		b.Members, b.Shares = lists.Pick(allowed, used), lists.Pick(shares, used)
		if used == nil {
			b.Members, b.Shares = []int{floats.MinIdx(lists.Map(errors, floats.Min))}, []float64{leastShare}
		}
		// A member that adds next to nothing is not worth computing, and the least go while all would take too long.
		least := floats.MinIdx(b.Shares)
		isWorthwhile := b.Shares[least] >= plan.WorthwhileShare*floats.Sum(b.Shares)
		if len(b.Members) == 1 || isWorthwhile && floats.Sum(lists.Pick(p.Costs, b.Members)) <= p.Budget {
			b.Penalties = lists.Pick(penalties, b.Members)
			return b
		}
		allowed = slices.Delete(b.Members, least, least+1)
	}
}

// variance is that of the truth along each direction in which it can vary. The targets of classes have one fewer, as they sum to 1.
func (p Pool) variance(truth Answers, weights []float64) float64 {
	outputs := float64(len(p.Targets[0]))
	return make(Answers, len(truth)).errorFrom(truth, weights) / floats.Sum(weights) * lists.Either(p.AreClasses, outputs/(outputs-1), 1)
}

// Of returns a blend's answers.
func (p Pool) Of(b Blend) Answers {
	columns := lists.Map(lists.Range(0, len(b.Members)), func(i int) []float64 { return p.Answers[b.Members[i]][b.Penalties[i]] })
	return matrix.Combine(columns, b.Shares)
}

// CrossFitted returns, for each fold, the answers of the blend that the other folds choose. The best blend's own answers would be
// too good, by the luck of whichever members it picked, and a model that believed them would be too sure.
func (p Pool) CrossFitted() (answers Answers) {
	truth, weights := p.truth(p.Folds)
	for _, span := range p.spans() {
		others := slices.Clone(weights)
		if len(p.Folds) > 1 {
			clear(others[span[0]:span[1]])
		}
		answers = append(answers, p.Of(p.blend(truth, others))[span[0]:span[1]]...)
	}
	return answers
}

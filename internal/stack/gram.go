// Package stack has the arithmetic that joins members: ridge regression's held-out answers from a Gram matrix, the shares that
// add those up best, and the temperature that makes probabilities of the sum. It knows nothing of trials.
package stack

import "github.com/spdrmlr/spdrmlr/internal/dense"

// A Gram matrix has, for every pair of some rows, one more than the dot product of their vectors, which gives a regression its
// intercept. For two rows of one of the People it has twice that. It is in float32, which is twice as fast, and whose rounding is far
// below the least penalty that is searched.
type Gram struct{ dense.Matrix[float32] }

// GramOf computes that of some vectors. Its memory serves another once it is given back.
func (l Lesson) GramOf(vectors [][]float64) (_ Gram, giveBack func()) {
	length := len(vectors[0])
	bordered, release := dense.Borrow[float32](len(vectors), length+1)
	defer release()
	bordered.Part(0, 0, len(vectors), length).SetRows(vectors)
	for row := range vectors {
		bordered.Row(row)[length] = 1
	}
	gram, giveBack := dense.Borrow[float32](len(vectors), len(vectors))
	l.doubleWithinPeople(gram.SetGram(bordered))
	return Gram{gram}, giveBack
}

func (l Lesson) doubleWithinPeople(gram dense.Matrix[float32]) {
	for _, rows := range l.People {
		for _, i := range rows {
			row := gram.Row(i)
			for _, j := range rows {
				row[j] *= 2
			}
		}
	}
}

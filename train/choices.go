package train

// The values that the options take.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
)

// A Task says whether classes or numbers are predicted.
type Task string

// The tasks.
const Classify, Regress Task = "classify", "regress"

// A Mode says whether something is done. The zero value is Auto, which leaves that to the search.
type Mode = plan.Mode

// The modes.
const Auto, On, Off = plan.Auto, plan.On, plan.Off

// An Embedding is a kind of matrix that a trial becomes. Any kind that docs/search.md lists may be converted to one.
type Embedding string

// The embeddings that are most often asked for.
const (
	Joined Embedding = member.Joined // all kinds, even where there is no search
	Plain  Embedding = member.Plain  // the covariance, so that the model takes matrices too
	Evoked Embedding = member.Evoked
	Delays Embedding = "delays"
	Bands  Embedding = "bands"
)

// A ClassWeight says how much each class counts in training. The zero value lets every row count alike.
type ClassWeight string

// Balanced weights the classes to count equally.
const Balanced ClassWeight = plan.Balanced

// ClassWeights gives some classes a weight by their names. The others get 1.
func ClassWeights(weights map[string]float64) ClassWeight {
	items := lists.Map(slices.Sorted(maps.Keys(weights)), func(class string) string { return fmt.Sprint(class, "=", weights[class]) })
	return ClassWeight(strings.Join(items, ","))
}

// lower lets a flag's value be typed in any letter case.
func lower[S ~string](value S) S { return S(strings.ToLower(string(value))) }

package train_test

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// noise has labels in turn, of which the matrices know nothing.
func noise(seed uint64, count, n int) *dataset.Set {
	random, set := Seed(seed), &dataset.Set{Size: n}
	for row := range count {
		set.Matrices, set.Labels = append(set.Matrices, SecondMoment(random.Normal(1, n, 40))), append(set.Labels, strconv.Itoa(row%2))
	}
	return set
}

func TestCleanDataGetsNoWarnings(t *testing.T) {
	t.Parallel()
	cohort := Seed(1).Cohort(60)
	v := validate(t, cohort, fixed(manifold.LEM), train.Protocol{Permutations: 19})
	assert.Empty(t, v.Warnings)
	assert.Equal(t, []train.Score{1, 0.05}, []train.Score{v.Accuracy, v.PValue})
	m, summary := fit(t, cohort, fixed(manifold.LEM))
	assert.Empty(t, slices.Concat(summary.Warnings, plan.Advice(cohort), evaluate(t, m, Seed(2).Cohort(20)).Warnings))

	sorted := cohort.Subset(slices.Concat(lists.Split(lists.Range(0, 60), cohort.Labels)...))
	assert.Equal(t, train.Score(0.05), validate(t, sorted, fixed(manifold.LEM), train.Protocol{Permutations: 19}).PValue)
}

func TestDuplicatesNeverFallOnBothSides(t *testing.T) {
	t.Parallel()
	tiled := noise(1, 40, 10).Subset(slices.Repeat(lists.Range(0, 40), 3))
	for _, groups := range [][]string{nil, lists.Map(lists.Range(0, 120), func(row int) string { return strconv.Itoa(row / 6) })} {
		tiled.Groups = groups
		v := validate(t, tiled, train.Options{Metric: manifold.LEM, L2: new(1e-5)}, train.Protocol{})
		WarnedOnce(t, v.Warnings, "80 of 120", "duplicates")
		assert.Less(t, v.Accuracy, train.Score(0.72))
	}
}

func TestGroupsThatRepeatTheLabel(t *testing.T) {
	t.Parallel()
	cohort := Seed(1).Cohort(60)
	cohort.Groups = cohort.Labels
	v := validate(t, cohort, fixed(manifold.LEM), train.Protocol{})
	WarnedOnce(t, v.Warnings, "only repeat the label")
	assert.NotNil(t, cohort.Groups, "the caller's set is left alone")
}

func TestSkippedMatricesAreCountedByClass(t *testing.T) {
	t.Parallel()
	cohort, options := Seed(1).Cohort(60), fixed(manifold.LEM)
	spoil := func(bad func(row int) bool) *dataset.Set {
		return Changed(cohort, func(row int, x []float64) []float64 {
			if bad(row) {
				x[1], x[6] = math.NaN(), math.NaN()
			}
			return x
		})
	}
	_, _, err := train.Fit(t.Context(), Backend(t), spoil(func(int) bool { return true }), options)
	assert.ErrorContains(t, err, "Every one of the 60")
	assert.NotContains(t, err.Error(), "SkipBad")

	options.SkipBad = true
	somePatients := spoil(func(row int) bool { return row%2 == 1 && row < 32 })
	m, summary := fit(t, somePatients, options)
	WarnedOnce(t, summary.Warnings, `16 of 30 "patient", 0 of 30 "control"`)
	evaluation, err := train.Evaluate(t.Context(), m, somePatients, models.PredictOptions{SkipBad: true})
	require.NoError(t, err)
	WarnedOnce(t, evaluation.Warnings, `16 of 30 "patient"`)
}

func TestLeavingOnePersonOutOfNoiseScoresChance(t *testing.T) {
	t.Parallel()
	const studies = 12
	var auc, ofSites float64
	for seed := range uint64(studies) {
		people := inGroups(noise(seed, 20, 4), 1)
		v := validate(t, people, train.Options{Metric: manifold.LEM, L2: new(0.1)}, train.Protocol{Folds: train.ByGroups})
		auc += float64(v.AUC) / studies

		sites := inSessions(noise(seed, 80, 4), 40, Seed(seed))
		for row := range sites.Labels {
			sites.Labels[row] = strconv.Itoa((min(row%40/6, 1) + row/40) % 2)
		}
		v = validate(t, sites, fixed(manifold.LEM), train.Protocol{Folds: train.ByGroups})
		assert.Contains(t, v.Protocol, "within each")
		ofSites += float64(v.BalancedAccuracy) / studies
	}
	assert.InDelta(t, 0.5, auc, 0.12)
	assert.InDelta(t, 0.5, ofSites, 0.06)
}

func TestWhatCannotWorkIsRefusedBeforeTheWork(t *testing.T) {
	t.Parallel()
	emptyGroups, constant := noise(1, 20, 2), noise(1, 20, 2)
	emptyGroups.Groups, constant.Labels = []string{}, slices.Repeat([]string{"5"}, 20)
	oneToAClass := noise(1, 3, 2)
	oneToAClass.Labels[2] = "2"
	for phrase, c := range map[string]struct {
		set      *dataset.Set
		protocol train.Protocol
		task     string
	}{
		"at least two of each class": {set: oneToAClass},
		"nothing to score":           {set: inGroups(noise(1, 20, 2), 10), protocol: train.Protocol{Calibration: 10}},
		"list of groups is empty":    {set: emptyGroups},
		"no matrices":                {set: &dataset.Set{Size: 2, Matrices: [][]float64{}}},
		"there are no":               {},
		"constant":                   {set: constant, task: "regress"},
	} {
		options := train.Options{Task: train.Task(c.task), Progress: func(string, int, int) { t.Error("work began before", phrase) }}
		_, err := train.CrossValidate(t.Context(), Backend(t), c.set, options, c.protocol)
		assert.ErrorContains(t, err, phrase)
		var ofData *dataset.DataError
		var ofOption *dataset.OptionError
		assert.True(t, errors.As(err, &ofData) || errors.As(err, &ofOption), phrase)
	}
}

func TestOneLoudMatrixMovesNothingFar(t *testing.T) {
	t.Parallel()
	clean, test := Seed(1).Gaussian(200, 8, 200), Seed(2).Gaussian(200, 8, 200)
	loud := AsFloat32(Changed(clean, func(row int, x []float64) []float64 {
		if row == 5 {
			return Mix(Diagonal(1e4, 1, 1, 1, 1, 1, 1, 1).Data, x)
		}
		return x
	}))
	for _, metric := range []manifold.Metric{manifold.AIM, manifold.PEM} {
		options := fixed(metric)
		options.FixedReference = true
		want, _ := fit(t, clean, options)
		m, summary := fit(t, loud, options)
		require.Len(t, summary.Warnings, 1)
		WarnedOnce(t, summary.Warnings, "matrix 5 is an outlier", "channel 0")
		assert.Zero(t, m.Spec().Conditioning.Shrinkage)
		Close(t, want.Spec().Conditioning.Scale, m.Spec().Conditioning.Scale, 0.03)
		assert.GreaterOrEqual(t, evaluate(t, m, test).Accuracy, train.Score(0.99))
	}
	assert.GreaterOrEqual(t, validate(t, loud, fixed(manifold.LEM), train.Protocol{}).Accuracy, train.Score(0.99))
}

func TestIgnoredOptionsAreSaid(t *testing.T) {
	t.Parallel()
	set := Seed(1).Gaussian(20, 2, 32)
	_, summary := fit(t, set, train.Options{Metric: manifold.LEM, Theta: new(0.5), L2: new(1e-3)})
	WarnedOnce(t, summary.Warnings, "Options.Theta is ignored")
	_, summary = fit(t, set, train.Options{Model: models.MDM, Epochs: 5, L2: new(1.0)})
	WarnedOnce(t, summary.Warnings, "Options.Epochs is ignored")
	WarnedOnce(t, summary.Warnings, "Options.L2 is ignored")
}

func roundTrip[T any](t *testing.T, value T) (again T) {
	first, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(first, &again))
	second, err := json.Marshal(again)
	require.NoError(t, err)
	assert.JSONEq(t, string(first), string(second))
	return again
}

func TestResultsSurviveJSON(t *testing.T) {
	t.Parallel()
	set := inGroups(Seed(1).Gaussian(40, 2, 32), 10)
	for _, task := range []string{"classify", "regress"} {
		options := train.Options{Metric: manifold.LEM, Task: train.Task(task)}
		v := validate(t, set, options, train.Protocol{})
		again := roundTrip(t, v)
		assert.True(t, again.PValue.IsNaN())
		assert.Equal(t, v.R2.IsNaN(), again.Folds[0].R2.IsNaN())
		assert.Equal(t, v.Protocol, again.Protocol)
		assert.Equal(t, v.Interval.Low.Count, again.Interval.Low.Count)
		_, err := again.Explain(t.Context(), Backend(t))
		assert.Error(t, err)
		roundTrip(t, v.Evaluation)
		roundTrip(t, v.Scores)
		roundTrip(t, v.Folds[0].Summary)
	}
}

func TestAModelSharesNothingWithItsSummaryOrItsSet(t *testing.T) {
	t.Parallel()
	set := inGroups(Seed(1).Gaussian(40, 3, 32), 20)
	set.Channels = []string{"a", "b", "c"}
	options := train.Options{Model: models.SPDNet, Metric: manifold.LEM, Dims: []int{2}, Epochs: 1, Recenter: "on"}
	m, summary := fit(t, set, options)
	before, err := json.Marshal(m.Spec())
	require.NoError(t, err)
	summary.Winner.Dims[0], summary.Plain.Dims[0], options.Dims[0] = 7, 7, 7
	summary.Winner.Metric, set.Channels[0], evaluate(t, m, set).Classes[0] = manifold.BWM, "z", "z"
	after, err := json.Marshal(m.Spec())
	require.NoError(t, err)
	assert.JSONEq(t, string(before), string(after))
}

func TestTrialsAloneTrainAsTheirCovariances(t *testing.T) {
	t.Parallel()
	read, err := dataset.Read(Testdata("formats", "same", "trials.npz"), dataset.Options{})
	require.NoError(t, err)
	trials := &dataset.Set{Size: read.Size, Trials: read.Trials, Labels: read.Labels}
	want, _ := fit(t, read, fixed(manifold.LEM))
	got, _ := fit(t, trials, fixed(manifold.LEM))
	assert.Equal(t, dataset.SCM, got.Spec().Estimator)
	Close(t, logits(t, want, read), logits(t, got, trials), 1e-12)
}

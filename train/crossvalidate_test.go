package train_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

func validate(t *testing.T, set *dataset.Set, options train.Options, protocol train.Protocol) *train.Validation {
	t.Helper()
	v, err := train.CrossValidate(t.Context(), Backend(t), set, options, protocol)
	require.NoError(t, err)
	return v
}

func TestHeldOutMatricesChangeNothingThatIsFitted(t *testing.T) {
	t.Parallel()
	set := inGroups(Seed(1).Gaussian(90, 3, 32), 30)
	replaced := Changed(set, func(i int, x []float64) []float64 {
		if i < 30 { // of another scale, and singular
			return Mix(Diagonal(1000, 1, 0).Data, x)
		}
		return x
	})
	options, protocol := train.Options{Metric: manifold.AIM}, train.Protocol{Folds: train.ByGroups}
	before, after := validate(t, set, options, protocol).Folds, validate(t, replaced, options, protocol).Folds
	assert.Equal(t, before[0].Summary.Curve, after[0].Summary.Curve)
	assert.Equal(t, before[0].Winner.LogLoss, after[0].Winner.LogLoss)
	assert.NotEqual(t, before[1].Summary.Curve, after[1].Summary.Curve)
}

func TestGroupsKeepOverlappingWindowsFromFlattering(t *testing.T) {
	t.Parallel()
	random, set := Seed(1), &dataset.Set{Size: 8}
	for recording := range 60 {
		mixing, signal := random.NearIdentity(8, 0.3), random.Normal(1, 8, 640)
		for from := 0; from+128 <= 640; from += 64 {
			window := device.Zeros(8, 128)
			for channel, samples := range signal.Rows() {
				copy(window.Row(channel), samples[from:])
			}
			set.Matrices = append(set.Matrices, Mix(mixing.Data, SecondMoment(window)))
			set.Labels, set.Groups = append(set.Labels, strconv.Itoa(recording%2)), append(set.Groups, strconv.Itoa(recording))
		}
	}
	options := train.Options{Metric: manifold.LEM, L2: new(1e-5)}
	assert.InDelta(t, 0.5, float64(validate(t, set, options, train.Protocol{}).Accuracy), 0.19, "three standard errors of 60 recordings")
	shuffled := set.Subset(random.Perm(set.Len()))
	shuffled.Groups = nil
	assert.Greater(t, validate(t, shuffled, options, train.Protocol{}).Accuracy, train.Score(0.85))
}

func TestPermutationsOfSubjects(t *testing.T) {
	t.Parallel()
	scans := Seed(1).Gaussian(40, 3, 256)
	var order []int // each subject gets two scans of one class
	for subject := range 20 {
		order = append(order, subject/2*4+subject%2, subject/2*4+subject%2+2)
	}
	set := inGroups(scans.Subset(order), 2)
	v := validate(t, set, fixed(manifold.LEM), train.Protocol{Folds: 2, Permutations: 19})
	assert.Equal(t, train.Score(0.05), v.PValue)
	assert.Greater(t, v.AUC, train.Score(0.95))
	assert.Len(t, slices.Concat(v.Folds[0].Groups, v.Folds[1].Groups), 20, "no subject is split")

	_, summary := fit(t, set, train.Options{Metric: manifold.LEM})
	assert.False(t, slices.ContainsFunc(summary.Candidates, func(c train.Candidate) bool { return c.Recentred }))
	_, _, err := train.Fit(t.Context(), Backend(t), set, train.Options{Recenter: "on"})
	assert.ErrorContains(t, err, "only one label")
}

func TestCalibrationProtocol(t *testing.T) {
	t.Parallel()
	set := inSessions(Seed(1).Gaussian(300, 4, 128), 50, Seed(2))
	set.Sessions = set.Groups
	set.Groups = slices.Concat(slices.Repeat([]string{"a"}, 100), slices.Repeat([]string{"b"}, 100), slices.Repeat([]string{"c"}, 100))
	options, protocol := fixed(manifold.LEM), train.Protocol{Calibration: 10}
	calibrated := validate(t, set, options, protocol)
	assert.Equal(t, []int{240, 240, 3}, []int{calibrated.Count, calibrated.Recentred, len(calibrated.Folds)})
	assert.Contains(t, calibrated.Protocol, "first 10 matrices (never their labels)")
	assert.Greater(t, calibrated.Accuracy, train.Score(0.95))

	options.Recenter = "off"
	assert.Less(t, validate(t, set, options, protocol).Accuracy, calibrated.Accuracy-0.1)
	assert.Zero(t, validate(t, set, fixed(manifold.LEM), train.Protocol{}).Recentred, "held-out matrices are not used unasked")
}

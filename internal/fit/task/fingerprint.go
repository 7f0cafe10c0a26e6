package task

import (
	"math"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/linalg"
)

// fingerprint is a number that a matrix's copies share, even those that were saved as float32.
func fingerprint(x []float64) uint64 {
	const beyondFloat32 = 52 - 23 // bits
	return hash(x, beyondFloat32)
}

// fingerprintsOf takes the trials themselves where they have one channel, whose variance is often scaled to 1 in all of them.
func fingerprintsOf(set *dataset.Set) []uint64 {
	if set.Size == 1 && len(set.Trials) == set.Len() {
		return lists.Map(lists.Column(set.Trials, 0), fingerprint)
	}
	return lists.Map(set.Matrices, fingerprint)
}

func fingerprints(set *dataset.Set) (hashes []uint64, err error) {
	err = set.EachPiece(func(_ int, piece *dataset.Set) error {
		hashes = append(hashes, fingerprintsOf(piece)...)
		return nil
	})
	return hashes, err
}

// hash rounds off that many of each number's last bits.
func hash(values []float64, rounded int) (sum uint64) {
	const golden = 0x9e3779b97f4a7c15
	half := uint64(1) << rounded >> 1
	for _, value := range values {
		sum = (sum ^ (math.Float64bits(value+0)+half)>>rounded) * golden
		sum ^= sum >> 32
	}
	return sum
}

func originals(hashes []uint64) []int {
	first := make([]int, len(hashes))
	equal := lists.Partition(hashes)
	for _, rows := range equal {
		for _, row := range rows {
			first[row] = rows[0]
		}
	}
	return lists.Either(len(equal) < len(hashes), first, nil)
}

// sketch describes a matrix by the log-power of a few channels, and their correlations.
func summaryOf(x []float64) (features []float64) {
	const enough = 12
	n := linalg.Side(x)
	channels := lists.Sample(n, enough, 0)
	for k, i := range channels {
		features = append(features, math.Log(x[i*n+i]))
		for _, j := range channels[:k] {
			features = append(features, x[i*n+j]/math.Sqrt(x[i*n+i])/math.Sqrt(x[j*n+j]))
		}
	}
	return features
}

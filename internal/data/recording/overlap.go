package recording

import (
	"iter"
	"math"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// Align finds the trials that overlap in time, from their samples alone and even if each has had its baseline
// subtracted. For each trial, chains has the first trial of the overlapping series that it belongs to, and starts has
// its offset from that trial in samples.
func Align(trials [][][]float64) (chains, starts []int) {
	chains, starts = lists.Range(0, len(trials)), make([]int, len(trials))
	// root follows a trial's links to the first of its chain.
	var root func(trial int) int
	root = func(trial int) int {
		if link := chains[trial]; link != trial {
			chains[trial] = root(link)
			starts[trial] += starts[link]
		}
		return chains[trial]
	}
	type place struct{ trial, sample int }
	seen := map[uint64]place{}
	for trial, samples := range trials {
		for t, mark := range fingerprints(samples) {
			earlier, isKnown := seen[mark]
			if !isKnown {
				seen[mark] = place{trial, t}
			} else if a, b := root(earlier.trial), root(trial); a != b {
				chains[b], starts[b] = a, starts[earlier.trial]+earlier.sample-t-starts[trial]
			}
		}
	}
	return lists.Map(lists.Range(0, len(trials)), root), starts
}

// fingerprints yields the position and the hash of short stretches of a trial's first differences. About a quarter are
// kept, chosen by their hash, so that two trials keep the same ones.
func fingerprints(trial [][]float64) iter.Seq2[int, uint64] {
	const channels, length, oneIn = 4, 12, 4 // So many changes do not repeat by chance, even in 8-bit numbers.
	return func(yield func(int, uint64) bool) {
		for t := 0; t+length < len(trial[0]); t++ {
			hash, changes := uint64(0), 0
			for _, channel := range trial[:min(channels, len(trial))] {
				for k := t; k < t+length; k++ {
					change := float32(channel[k+1] - channel[k]) // A baseline's rounding is lost in float32.
					hash, changes = hashFloat(hash, float64(change)), changes+lists.Either(math.Abs(float64(change)) > 0, 1, 0)
				}
			}
			if changes >= length && hash%oneIn == 0 && !yield(t, hash) {
				return
			}
		}
	}
}

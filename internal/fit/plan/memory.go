package plan

import (
	"runtime"

	"github.com/spdrmlr/spdrmlr/internal/compute/ops"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
)

// How much fits in memory, and so how much runs at once. No result depends on the second.

// Within returns the study with its capacity for a limit of memory.
func (s Study) Within(maxMemory int64) Study {
	s.MaxMemory, s.Capacity = maxMemory, min(s.Len(), max(2, int(maxMemory/s.bytesPerRow(s.Size))))
	return s
}

// bytesPerRow is for a fit on n×n matrices. It counts what the optimiser remembers of personal weights, if there could be any.
func (s Study) bytesPerRow(n int) int64 {
	const bytesPerWeight = 600
	outputs, personal := len(s.Task.Outputs), 0.0
	if people := len(s.People()); people > 1 {
		personal = bytesPerWeight * float64(outputs) * min(1, float64(people*ops.Triangle(n))/float64(s.Len()))
	}
	return BytesPerRow(n, outputs) + int64(personal)
}

// FitsInMemory is how many fits of all the rows, as n×n matrices, may run side by side.
func (s Study) FitsInMemory(n int) int {
	const smallBytes = 32 << 20 // Beyond this a single fit keeps every core busy.
	if s.Bytes() > smallBytes {
		return 1
	}
	return max(1, int(s.MaxMemory/(s.bytesPerRow(max(n, s.Size))*int64(s.Len()))))
}

// FitsAtOnce gives every core a fit, and lets one's features and compilations overlap another's steps.
func (s Study) FitsAtOnce(n int) int {
	return min(s.FitsInMemory(n), max(Folds, runtime.GOMAXPROCS(0)))
}

// FoldsAtOnce is the same for a validation's folds, each of which may search on folds of its own.
func (s Study) FoldsAtOnce(r Request) int {
	switch {
	case r.IsNetwork(): // Its folds would queue for one trainer.
		return 1
	case len(s.Trials) > 0 && (r.Searches() || r.Embedding == member.Joined): // Their matrices may take many times the memory.
		return 1
	case r.Searches():
		return max(1, min(s.FitsInMemory(s.Size)/Folds, 1+runtime.GOMAXPROCS(0)/2))
	}
	return s.FitsAtOnce(s.Size)
}

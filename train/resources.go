package train

// How much runs at once. No result depends on it.

import "runtime"

// bytesPerRow bounds what a fit in memory takes: eight copies of each matrix or, with many classes, sixteen of its logits.
func (s study) bytesPerRow() int64 {
	n := max(s.Size, s.embeddedSize)
	return 8 * int64(max(8*n*n, 16*len(s.task.Outputs)))
}

// fitsInMemory is how many fits of all the rows may run side by side.
func (s study) fitsInMemory(o Options) int {
	const smallBytes = 32 << 20 // beyond this a single fit keeps every core busy
	if s.Bytes() > smallBytes {
		return 1
	}
	return max(1, int(o.MaxMemory/(s.bytesPerRow()*int64(s.Len()))))
}

// fitsAtOnce gives every core a fit, and lets one's features and compilations overlap another's steps.
func (s study) fitsAtOnce(o Options) int {
	return min(s.fitsInMemory(o), max(defaultFolds, runtime.GOMAXPROCS(0)))
}

// foldsAtOnce is the same for a validation's folds, each of which may search on folds of its own.
func (s study) foldsAtOnce(o Options) int {
	switch {
	case o.isNetwork(): // whose folds would queue for one trainer
		return 1
	case o.searches() && len(s.Trials) > 0: // whose embeddings may take many times the memory
		return 1
	case o.searches():
		return max(1, min(s.fitsInMemory(o)/defaultFolds, 1+runtime.GOMAXPROCS(0)/2))
	}
	return s.fitsAtOnce(o)
}

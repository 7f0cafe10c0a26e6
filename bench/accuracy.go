package main

import "slices"

var realSets = []string{"myo_emg", "japanese_vowels", "ssvep_exo", "ssvep_exo_mini", "eegmmidb_s001"}

func (b *bench) accuracy() {
	header("Test accuracy, in %.", "set", "pyRiemann TS+LR", "the same, one to each subject", "spdrmlr, no flags", "pyRiemann MDM", "--model mdm", "--model per-class", "--model spdnet")
	for _, set := range realSets {
		files := []string{realFile(set, "train"), realFile(set, "test")}
		ours := func(model string) string { return b.ours(onRealSet(set, "--model", model)...).percent() }
		each := "–"
		if set == "myo_emg" || set == "ssvep_exo" { // whose test files are of the same people
			each = pyriemann(slices.Insert(files, 0, "each")...).percent()
		}
		row(set, pyriemann(slices.Insert(files, 0, "tangent")...).percent(), each, ours("rmlr"),
			pyriemann(slices.Insert(files, 0, "mdm")...).percent(), ours("mdm"), ours("per-class"), ours("spdnet"))
	}
}

package main

var realSets = []string{"myo_emg", "japanese_vowels", "ssvep_exo", "ssvep_exo_mini", "eegmmidb_s001"}

// experts are the pyRiemann pipelines that someone who knows each set would run.
var experts = []struct{ set, job string }{
	{"myo_emg", "each"}, {"ssvep_exo", "each-mdm"}, {"racket_sports", "tangent"}, {"muse_p300", "erp"}, {"ssvep_wide", "flicker"},
	{"japanese_vowels", "tangent"}, {"ssvep_exo_mini", "tangent"}, {"eegmmidb_s001", "tangent"},
}

func peerOn(set, job string) outcome {
	return pyriemann(job, realFile(set, "train"), realFile(set, "test"))
}

func (b *bench) accuracy() {
	header("Test accuracy with no flags, or for muse_p300 the ROC AUC, in %.", "set", "pyRiemann TS+LR", "the expert's", "which is", "spdrmlr", "its seconds")
	for _, expert := range experts {
		score, ours := outcome.percent, b.ours(onRealSet(expert.set)...)
		if expert.job == "erp" {
			score = outcome.auc
		}
		row(expert.set, score(peerOn(expert.set, "tangent")), score(peerOn(expert.set, expert.job)), expert.job, score(ours), figure(ours.seconds))
	}
	header("Test accuracy of the other models, in %.", "set", "pyRiemann MDM", "--model mdm", "--model per-class", "--model spdnet")
	for _, set := range realSets {
		ours := func(model string) string { return b.ours(onRealSet(set, "--model", model)...).percent() }
		row(set, peerOn(set, "mdm").percent(), ours("mdm"), ours("per-class"), ours("spdnet"))
	}
}

package main

import (
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

var realSets = []string{"myo_emg", "japanese_vowels", "ssvep_exo", "ssvep_exo_mini", "eegmmidb_s001"}

// An expert is the pyRiemann pipeline that someone who knows a set would run.
type expert struct{ set, job string }

var (
	ofTrials = []expert{
		{"racket_sports", "tangent"}, {"natops", "tangent"}, {"uwave", "tangent"}, {"handwriting", "tangent"}, {"libras", "tangent"},
		{"lsst", "tangent"}, {"pen_digits", "tangent"}, {"uci_har_raw", "tangent"}, {"riken_mi", "each-motor"}, {"ssvep_wide", "flicker"},
		{"oz_ssvep32", "xdawn"}, {"muse_p300", "erp"}, {"gtec_p300", "each-xdawn"}, {"guger_p300", "each-xdawn"},
	}
	ofMatrices = []expert{
		{"myo_emg", "each-tangent"}, {"ssvep_exo", "each-mdm"}, {"japanese_vowels", "tangent"}, {"ssvep_exo_mini", "tangent"}, {"eegmmidb_s001", "tangent"},
	}
)

func minirocket(set string) outcome {
	return execute(*python, "-B", source("peers/train_minirocket.py"), realFile(set, "train"), realFile(set, "test"))
}

func peerOn(set, job string) outcome {
	return pyriemann(job, realFile(set, "train"), realFile(set, "test"))
}

func (b *bench) accuracy() {
	header("Test accuracy on trials with no flags, or for P300 the ROC AUC, in %.",
		"set", "pyRiemann TS+LR", "the expert's", "which is", "MiniRocket", "spdrmlr", "its log-loss", "CPU seconds: MiniRocket", "spdrmlr")
	for _, e := range ofTrials {
		score, ours, rocket := outcome.percent, b.ours(onRealSet(e.set)...), minirocket(e.set)
		if strings.HasSuffix(e.set, "p300") {
			score = outcome.auc
		}
		seconds := inTurn(commandRounds(), func() float64 { return b.ours(realFile(e.set, "train")).CPUSeconds })[0]
		row(e.set, score(peerOn(e.set, "tangent")), score(peerOn(e.set, e.job)), e.job, score(rocket), score(ours), figure(ours.Test.LogLoss),
			figure(rocket.CPUSeconds), figure(seconds))
	}
	header("Test accuracy on matrices with no flags, in %.", "set", "pyRiemann TS+LR", "the expert's", "which is", "spdrmlr")
	for _, e := range ofMatrices {
		row(e.set, peerOn(e.set, "tangent").percent(), peerOn(e.set, e.job).percent(), e.job, b.ours(onRealSet(e.set)...).percent())
	}
}

func (b *bench) models() {
	header("Test accuracy of the other models, in %.", "set", "pyRiemann MDM", "--model mdm", "--model per-class", "--model spdnet")
	for _, set := range realSets {
		ours := func(model string) string { return b.ours(onRealSet(set, "--model", model)...).percent() }
		row(set, peerOn(set, "mdm").percent(), ours("mdm"), ours("per-class"), ours("spdnet"))
	}
	header("Test accuracy of --model tsmnet on trials, or for P300 the ROC AUC, in %.", "set", "--model tsmnet", "its log-loss", "CPU seconds")
	for _, e := range ofTrials {
		ours := b.ours(onRealSet(e.set, "--model", "tsmnet")...)
		row(e.set, lists.Either(strings.HasSuffix(e.set, "p300"), outcome.auc, outcome.percent)(ours), figure(ours.Test.LogLoss), figure(ours.CPUSeconds))
	}
}

package main

// This file has the suites that time the whole train command, with its start-up and compilation.

import (
	"fmt"

	"github.com/pbnjay/memory"
)

func (b *bench) train() {
	header("`train --metric AIM --fixed-reference --l2 1e-3` on 20,000 of 22×22, against TangentSpace and "+
		"LogisticRegression, in seconds.", "dtype", "pyRiemann", "spdrmlr", "ratio")
	data := b.npz(20_000, 22, 0)
	medians := inTurn(commandRounds(), scriptTimer("train_pyriemann.py", "tangent", data),
		b.ourTimer("train", fixedAIM(data, "--dtype", "float32")...), b.ourTimer("train", fixedAIM(data)...))
	for i, dtype := range []string{"float32", "float64"} {
		row(dtype, figure(medians[0]), figure(medians[1+i]), times(medians[0]/medians[1+i]))
	}
}

func (b *bench) search() {
	header("`train --personal off`, against the same search in pyRiemann and scikit-learn, in seconds.", "set", "peer", "spdrmlr", "ratio")
	for _, set := range []string{"myo_emg", "ssvep_exo", "eegmmidb_s001"} {
		medians := inTurn(commandRounds(), scriptTimer("train_pyriemann.py", "search", realFile(set, "train"), realFile(set, "test")),
			b.ourTimer("train", onRealSet(set, "--personal", "off")...))
		row(set, figure(medians[0]), figure(medians[1]), times(medians[0]/medians[1]))
	}
}

func (b *bench) large() {
	header("Large data. The first five runs have --metric AIM --fixed-reference --l2 1e-3.",
		"run", "seconds", "peak memory, GB", "test accuracy, %")
	show := func(name string, o outcome) {
		row(name, figure(o.seconds), fmt.Sprintf("%.2f", o.gigabytes), o.percent())
	}
	test := b.npz(20_000, 22, 1)
	for _, count := range []int{2_000, 20_000, 200_000} {
		show(fmt.Sprintf("%d of 22×22, which are %.3g GB", count, float64(count)*22*22*8/1e9),
			b.ours("train", fixedAIM(append(b.npy(count, 22), "--test", test)...)...))
	}
	const count = 1_040_000
	data := append(b.npy(count, 22), "--test", test)
	show("a 4 GB file of them, --max-memory 1GB", b.ours("train", fixedAIM(append(data, "--max-memory", "1GB")...)...))
	if memory.TotalMemory() > 30e9 {
		show("the same in memory", b.ours("train", fixedAIM(append(data, "--max-memory", "36GB")...)...))
	} else {
		row("the same in memory: skipped, as it needs a machine of 32 GB", "–", "–", "–")
	}
	show("the search on 300 of 400×400", b.ours("train", b.npz(300, 400, 0), "--test", b.npz(40, 400, 1)))
}

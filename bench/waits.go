package main

// This file has the suite that times what takes longest with no flags, each against something else that spdrmlr does.

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func (b *bench) waits() {
	header("Whole commands, in CPU seconds.", "work", "its time", "against", "its time", "ratio")
	compare := func(name string, work timer, against string, other timer) {
		work() // The first run leaves the compiled programs on disk.
		other()
		medians := inTurn(commandRounds(), work, other)
		row(name, figure(medians[0]), against, figure(medians[1]), fmt.Sprintf("%.2f", medians[0]/medians[1]))
	}
	cpu := func(subcommand string, args ...string) timer {
		return func() float64 { return b.ours(subcommand, args...).CPUSeconds }
	}
	large, many := b.write("large.npz", mixtures(1500, 50, 16, 0.03)), b.write("many.npz", mixtures(6000, 12, 1000, 0.3))
	compare("`train` on 1500 of 50×50 in 16 classes", cpu("train", large), "one fixed fit", cpu("train", fixedAIM(large)...))
	compare("`train` on 6000 of 12×12 in 1000 classes", cpu("train", many, "--task", "classify"),
		"one fixed fit", cpu("train", fixedAIM(many, "--task", "classify")...))

	set := testkit.Seed(1).Study(studyRows, studySize)
	study, ages := b.write("study.npz", set), b.path("ages.csv")
	table := "label,age\n"
	for row, label := range set.Labels {
		table += fmt.Sprintf("%s,%d\n", label, 20+row*7%53)
	}
	check(os.WriteFile(ages, []byte(table), 0o644))
	names := []string{"288 of 22×22", "the same with `--confounds`"}
	data := [][]string{{study}, {study, "--labels", ages, "--confounds", "age"}}
	if os.Getenv("SPDRMLR_DATA") != "" {
		names = append(names, "natops", "muse_p300")
		data = append(data, []string{realFile("natops", "train")}, []string{realFile("muse_p300", "train")})
	}
	for i, args := range data {
		permuted := slices.Concat(args, []string{"--permutations", "200"})
		compare("`cv --permutations 200` on "+names[i], cpu("cv", permuted...), "one `cv`", cpu("cv", args...))
	}
}

// mixtures returns covariances of 2n samples, in which each class mixes the channels in its own way, with the given
// strength.
func mixtures(count, n, classes int, strength float64) *dataset.Set {
	random, set := testkit.Seed(1), &dataset.Set{Size: n}
	for class := range classes {
		own := testkit.Mixed(random.Gaussian((count+class)/classes, n, 2*n), random.NearIdentity(n, strength/math.Sqrt(float64(n))))
		set.Matrices = append(set.Matrices, own.Matrices...)
		set.Labels = append(set.Labels, slices.Repeat([]string{strconv.Itoa(class)}, own.Len())...)
	}
	return set.Subset(random.Perm(set.Len()))
}

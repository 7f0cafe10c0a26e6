package main

// The suite that times what takes longest with no flags, each against something else that spdrmlr does.

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

func (b *bench) waits() {
	header("Whole commands, in CPU seconds.", "work", "its time", "against", "its time", "ratio")
	compare := func(name string, work timer, against string, other timer) {
		work() // which leaves the compiled programs on disk
		other()
		medians := inTurn(commandRounds(), work, other)
		row(name, figure(medians[0]), against, figure(medians[1]), fmt.Sprintf("%.2f", medians[0]/medians[1]))
	}
	cpu := func(args ...string) timer {
		if args[0] == "train" {
			args = append(args, "--out", filepath.Join(b.scratch, "waited"))
		}
		return func() float64 {
			return execute(b.command(), append(args, "--json", "--backend", *backendName)...).CPUSeconds
		}
	}
	large, many := b.write("large.npz", mixtures(1500, 50, 16, 0.03)), b.write("many.npz", mixtures(6000, 12, 1000, 0.3))
	compare("`train` on 1500 of 50×50 in 16 classes", cpu("train", large), "one fixed fit", cpu(fixedAIM("train", large)...))
	compare("`train` on 6000 of 12×12 in 1000 classes", cpu("train", many, "--task", "classify"),
		"one fixed fit", cpu(fixedAIM("train", many, "--task", "classify")...))

	study, ages := b.write("study.npz", testkit.Seed(1).Study(studyRows, studySize)), filepath.Join(b.scratch, "ages.csv")
	table := "label,age\n"
	for row, label := range testkit.Seed(1).Study(studyRows, studySize).Labels {
		table += fmt.Sprintf("%s,%d\n", label, 20+row*7%53)
	}
	check(os.WriteFile(ages, []byte(table), 0o644))
	names, data := []string{"288 of 22×22", "the same with `--confounds`"}, [][]string{{study}, {study, "--labels", ages, "--confounds", "age"}}
	if os.Getenv("SPDRMLR_DATA") != "" {
		names, data = append(names, "natops", "muse_p300"), append(data, []string{realFile("natops", "train")}, []string{realFile("muse_p300", "train")})
	}
	for i, args := range data {
		cv := slices.Concat([]string{"cv"}, args)
		compare("`cv --permutations 200` on "+names[i], cpu(slices.Concat(cv, []string{"--permutations", "200"})...), "one `cv`", cpu(cv...))
	}
}

// mixtures are covariances of 2n samples, and each class mixes its channels in its own way, as strongly as is asked.
func mixtures(count, n, classes int, strength float64) *dataset.Set {
	random, set := testkit.Seed(1), &dataset.Set{Size: n}
	for class := range classes {
		own := testkit.Mixed(random.Gaussian((count+class)/classes, n, 2*n), random.NearIdentity(n, strength/math.Sqrt(float64(n))))
		set.Matrices, set.Labels = append(set.Matrices, own.Matrices...), append(set.Labels, slices.Repeat([]string{strconv.Itoa(class)}, own.Len())...)
	}
	return set.Subset(random.Perm(set.Len()))
}

package main

// Suites that time whole commands, start-up and compilation included.

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pbnjay/memory"
)

// command builds spdrmlr, once.
func (b *bench) command() string {
	path := filepath.Join(b.scratch, "spdrmlr")
	if _, err := os.Stat(path); err != nil {
		build := exec.Command("go", "build", "-o", path, "../cmd/spdrmlr")
		build.Dir, build.Stderr = source("."), os.Stderr
		check(build.Run())
	}
	return path
}

// An outcome is what a training command printed, and what it cost.
type outcome struct {
	TestAccuracy float64 `json:"test_accuracy"`
	Test         struct {
		AUC     float64 `json:"roc_auc"`
		LogLoss float64 `json:"log_loss"`
	} `json:"test"`
	// CPUSeconds are those of the whole process, unless it prints its own.
	CPUSeconds         float64 `json:"cpu_seconds"`
	seconds, gigabytes float64
}

func (o outcome) percent() string { return fmt.Sprintf("%.1f", 100*o.TestAccuracy) }

func (o outcome) auc() string { return fmt.Sprintf("%.1f", 100*o.Test.AUC) }

func execute(program string, args ...string) (o outcome) {
	var complaints strings.Builder
	command, start := exec.Command(program, args...), time.Now()
	if command.Stderr = &complaints; program == *python {
		command.Env = peerEnvironment("pyriemann")
	}
	printed, err := command.Output()
	if err != nil {
		panic(fmt.Errorf("%s: %w\n%s", command, err, &complaints))
	}
	o.seconds, o.gigabytes = time.Since(start).Seconds(), float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1e9
	if runtime.GOOS == "linux" { // which counts in kibibytes
		o.gigabytes *= 1024
	}
	o.CPUSeconds = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	check(json.Unmarshal(printed, &o))
	return o
}

func (b *bench) ours(args ...string) outcome {
	return execute(b.command(), slices.Concat([]string{"train", "--json", "--backend", *backendName, "--out", filepath.Join(b.scratch, "model")}, args)...)
}

func pyriemann(args ...string) outcome {
	return execute(*python, slices.Concat([]string{"-B", source("peers/train_pyriemann.py")}, args)...)
}

func (b *bench) ourTimer(args ...string) timer {
	b.command()
	return func() float64 { return b.ours(args...).seconds }
}

func pyriemannTimer(args ...string) timer {
	return func() float64 { return pyriemann(args...).seconds }
}

// Whole commands take long, and vary less than steps do.
func commandRounds() int { return min(*rounds, 3) }

func fixedAIM(args ...string) []string {
	return append(args, "--metric", "AIM", "--fixed-reference", "--l2", "1e-3")
}

func (b *bench) train() {
	header("`train --metric AIM --fixed-reference --l2 1e-3` on 20,000 of 22×22, against TangentSpace and LogisticRegression, in seconds.", "dtype", "pyRiemann", "spdrmlr", "ratio")
	data := b.npz(20_000, 22, 0)
	medians := inTurn(commandRounds(), pyriemannTimer("tangent", data), b.ourTimer(fixedAIM(data, "--dtype", "float32")...), b.ourTimer(fixedAIM(data)...))
	for i, dtype := range []string{"float32", "float64"} {
		row(dtype, figure(medians[0]), figure(medians[1+i]), times(medians[0]/medians[1+i]))
	}
}

func realFile(set, file string) string {
	return filepath.Join(os.Getenv("SPDRMLR_DATA"), set, file+".npz")
}

func onRealSet(set string, flags ...string) []string {
	return append([]string{realFile(set, "train"), "--test", realFile(set, "test")}, flags...)
}

func (b *bench) search() {
	header("`train --personal off`, against the same search in pyRiemann and scikit-learn, in seconds.", "set", "peer", "spdrmlr", "ratio")
	for _, set := range []string{"myo_emg", "ssvep_exo", "eegmmidb_s001"} {
		medians := inTurn(commandRounds(), pyriemannTimer("search", realFile(set, "train"), realFile(set, "test")),
			b.ourTimer(onRealSet(set, "--personal", "off")...))
		row(set, figure(medians[0]), figure(medians[1]), times(medians[0]/medians[1]))
	}
}

func (b *bench) large() {
	header("Large data. The first five runs have --metric AIM --fixed-reference --l2 1e-3.", "run", "seconds", "peak memory, GB", "test accuracy, %")
	show := func(name string, o outcome) {
		row(name, figure(o.seconds), fmt.Sprintf("%.2f", o.gigabytes), o.percent())
	}
	test := b.npz(20_000, 22, 1)
	for _, count := range []int{2_000, 20_000, 200_000} {
		show(fmt.Sprintf("%d of 22×22, which are %.3g GB", count, float64(count)*22*22*8/1e9), b.ours(fixedAIM(append(b.npy(count, 22), "--test", test)...)...))
	}
	const count = 1_040_000
	data := append(b.npy(count, 22), "--test", test)
	show("a 4 GB file of them, --max-memory 1GB", b.ours(fixedAIM(append(data, "--max-memory", "1GB")...)...))
	if memory.TotalMemory() > 30e9 {
		show("the same in memory", b.ours(fixedAIM(append(data, "--max-memory", "36GB")...)...))
	} else {
		row("the same in memory: skipped, as it needs a machine of 32 GB", "–", "–", "–")
	}
	show("the search on 300 of 400×400", b.ours(b.npz(300, 400, 0), "--test", b.npz(40, 400, 1)))
}

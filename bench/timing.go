package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// work is what a peer is asked to time; see peers/timing.py.
type work struct {
	Kind   string `json:"kind"`
	Batch  int    `json:"batch"`
	N      int    `json:"n"`
	DType  string `json:"dtype"`
	File   string `json:"file"`
	Jobs   int    `json:"jobs"`
	Device string `json:"device"`
}

// A peer is a Python process that waits for work. It ends when this one does.
type peer struct {
	requests io.Writer
	answers  io.Reader
}

// peerEnvironment gives a script its best BLAS: the one that OpenBLAS picks for the processor, whatever the machine sets.
func peerEnvironment(script string) []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "OPENBLAS_") })
	if strings.Contains(script, "pyriemann") { // which is up to five times faster on one thread, with matrices this small
		variables = append(variables, "OMP_NUM_THREADS=1")
	}
	return append(variables, "JAX_PLATFORMS="+peerDevice(), "XLA_PYTHON_CLIENT_PREALLOCATE=false", "PYTHONWARNINGS=ignore")
}

func peerDevice() string {
	if *backendName == "cuda" {
		return "cuda"
	}
	return "cpu"
}

// A timer measures once.
type timer func() float64

func (b *bench) peerTimer(script string, w work) timer {
	if b.peers[script] == nil {
		command := exec.Command(*python, "-B", source("peers/"+script))
		command.Stderr, command.Env = os.Stderr, peerEnvironment(script)
		b.peers[script] = &peer{must(command.StdinPipe()), must(command.StdoutPipe())}
		check(command.Start())
	}
	w.Device = peerDevice()
	return func() (milliseconds float64) {
		err := json.NewEncoder(b.peers[script].requests).Encode(w)
		if err == nil {
			_, err = fmt.Fscanln(b.peers[script].answers, &milliseconds)
		}
		if err != nil {
			panic(fmt.Errorf("%s failed (%w); run `%s -m pip install -r bench/requirements.txt ./python`", script, err, *python))
		}
		return milliseconds
	}
}

// durations calls f at least so many times, and for as long as the peers do, and returns the milliseconds, sorted.
func durations(least int, f func()) (all []float64) {
	for start := time.Now(); len(all) < least || time.Since(start) < 300*time.Millisecond; {
		before := time.Now()
		f()
		all = append(all, time.Since(before).Seconds()*1e3)
	}
	slices.Sort(all)
	return all
}

func medianOf(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func ownTimer(f func()) timer {
	f()
	f()
	return func() float64 { return medianOf(durations(3, f)) }
}

// inTurn alternates the timers, so that a slow minute falls on all alike, and returns their medians.
func inTurn(rounds int, timers ...timer) []float64 {
	samples, medians := make([][]float64, len(timers)), make([]float64, len(timers))
	for range rounds {
		for i, measure := range timers {
			time.Sleep(150 * time.Millisecond) // until the last side's threads have stopped spinning
			samples[i] = append(samples[i], measure())
			medians[i] = medianOf(samples[i])
		}
	}
	return medians
}

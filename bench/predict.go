package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gomlx/compute/dtypes"

	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

// predict times one prediction of an AIM model, through package models and through `spdrmlr stream`.
func (b *bench) predict() {
	header("One prediction, in milliseconds. The last column runs from the start of `spdrmlr stream` to its first answer.",
		"n", "dtype", "pyRiemann", "spdrmlr", "ratio", "99th percentile", "stream's median", "stream's 99th percentile", "first answer")
	for _, n := range []int{22, 64} {
		for _, dtype := range []string{"float32", "float64"} {
			set, options := synthetic(64, n, 0), train.Options{Metric: manifold.AIM, L2: new(1e-3), FixedReference: true, DType: dtypes.MapOfNames[dtype]}
			m, _, err := train.Fit(context.Background(), b.be, set, options)
			check(err)
			one := func() { must(m.PredictMatrix(set.Matrices[0], "")) }
			medians := inTurn(*rounds, b.peerTimer("predict_pyriemann.py", work{Kind: "predict", Batch: set.Len(), N: n, DType: dtype}), ownTimer(one))
			direct, path := durations(3000, one), filepath.Join(b.scratch, "stream.safetensors")
			check(m.Save(path))
			m.Close()
			first, streamed := b.stream(path, slices.Collect(slices.Chunk(set.Matrices[0], n)))
			row(fmt.Sprint(n), dtype, figure(medians[0]), figure(medians[1]), times(medians[0]/medians[1]), figure(direct[len(direct)*99/100]),
				figure(medianOf(streamed)), figure(streamed[len(streamed)*99/100]), figure(first))
		}
	}
}

func (b *bench) stream(model string, matrix [][]float64) (first float64, later []float64) {
	command, line := exec.Command(b.command(), "stream", model, "--backend", *backendName), append(must(json.Marshal(matrix)), '\n')
	requests, answers, start := must(command.StdinPipe()), bufio.NewReader(must(command.StdoutPipe())), time.Now()
	check(command.Start())
	ask := func() {
		must(requests.Write(line))
		if answer := must(answers.ReadString('\n')); !strings.Contains(answer, "probabilities") {
			panic(fmt.Errorf("stream answered %s", answer))
		}
	}
	ask()
	first = time.Since(start).Seconds() * 1e3
	later = durations(2000, ask)
	check(requests.Close())
	check(command.Wait())
	return first, later
}

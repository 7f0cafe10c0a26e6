package main

// The live loop: 64 channels at 1 kHz, with a window of 1 s every 50 ms.

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/train"
)

const (
	liveChannels, liveRate = 64, 1000
	chunkSamples           = 50
	chunksToAWindow        = liveRate / chunkSamples
	chunkTime              = time.Second / chunksToAWindow
)

// liveModel returns the model's file, and a minute of new samples in chunks, as bytes and as JSON.
func (b *bench) liveModel() (path string, asBytes, asJSON [][]byte) {
	set := must(dataset.Cut([]*dataset.Recording{testkit.Seed(1).Imagery(liveChannels, liveRate, 30, 2)}, testkit.ImageryOptions()))
	m, _, err := train.Fit(context.Background(), b.be, set, train.Options{Metric: manifold.AIM, L2: new(1e-3), FixedReference: true})
	check(err)
	defer m.Close()
	path = filepath.Join(b.scratch, "live.safetensors")
	check(m.Save(path))
	samples := lists.Map(testkit.Seed(2).Imagery(liveChannels, liveRate, 29, 2).Samples, func(channel []float64) []float32 {
		return lists.Map(channel, func(value float64) float32 { return float32(value) })
	})
	for from := 0; from < len(samples[0]); from += chunkSamples {
		chunk := lists.Map(samples, func(channel []float32) []float32 { return channel[from:][:chunkSamples] })
		var interleaved []byte
		for t := range chunkSamples {
			interleaved = must(binary.Append(interleaved, binary.LittleEndian, lists.Column(chunk, t)))
		}
		asBytes, asJSON = append(asBytes, interleaved), append(asJSON, append(must(json.Marshal(map[string]any{"samples": chunk})), '\n'))
	}
	return path, asBytes, asJSON
}

// A liveStream is `spdrmlr stream`, with all but the last chunk of its first window.
type liveStream struct {
	*exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func (b *bench) startLive(model string, chunks [][]byte, flags ...string) liveStream {
	command := exec.Command(b.command(), append([]string{"stream", model, "--backend", *backendName, "--every", "0.05"}, flags...)...)
	s := liveStream{command, must(command.StdinPipe()), bufio.NewReader(must(command.StdoutPipe()))}
	check(command.Start())
	must(s.requests.Write(slices.Concat(chunks[len(chunks)-chunksToAWindow+1:]...)))
	return s
}

func (s liveStream) ask(chunk []byte) {
	must(s.requests.Write(chunk))
	if answer := must(s.answers.ReadString('\n')); !strings.Contains(answer, "probabilities") {
		panic(fmt.Errorf("stream answered %s", answer))
	}
}

func (s liveStream) end() {
	check(s.requests.Close())
	check(s.Wait())
}

// live sends the chunks at their own pace, as an amplifier would, so that caches go cold between them.
func (b *bench) live() {
	const count, warming = 400, 5
	model, asBytes, asJSON := b.liveModel()
	ours := func(chunks [][]byte, flags ...string) func() []float64 {
		return func() (milliseconds []float64) {
			s := b.startLive(model, chunks, flags...)
			defer s.end()
			for _, chunk := range chunks[:count] {
				start := time.Now()
				s.ask(chunk)
				milliseconds = append(milliseconds, 1e3*time.Since(start).Seconds())
				time.Sleep(time.Until(start.Add(chunkTime)))
			}
			return milliseconds
		}
	}
	peer := func() (milliseconds []float64) {
		command := exec.Command(*python, "-B", source("peers/live_pyriemann.py"), strconv.Itoa(liveChannels), strconv.Itoa(count))
		command.Stderr, command.Env = os.Stderr, peerEnvironment("pyriemann")
		check(json.Unmarshal(must(command.Output()), &milliseconds))
		return milliseconds
	}
	names := []string{"SciPy and pyRiemann, within Python", "`stream --binary float32`", "`stream`, as JSON", "`stream --binary float32 --adapt 30`"}
	sides := []func() []float64{peer, ours(asBytes, "--binary", "float32"), ours(asJSON), ours(asBytes, "--binary", "float32", "--adapt", "30")}
	all := make([][]float64, len(sides))
	for range *rounds {
		for i, side := range sides {
			all[i] = slices.Sorted(slices.Values(append(all[i], side()[warming:]...)))
		}
	}
	header("From the last sample to the answer, in milliseconds.", "loop", "median", "99th percentile", "ratio of those")
	percentile := func(sorted []float64) float64 { return sorted[len(sorted)*99/100] }
	for i, name := range names {
		row(name, figure(medianOf(all[i])), figure(percentile(all[i])), times(percentile(all[0])/percentile(all[i])))
	}
}

// day sends a day's samples as fast as they are answered.
func (b *bench) day() {
	const hours, chunksToAnHour = 24, 3600 * chunksToAWindow
	model, chunks, _ := b.liveModel()
	s := b.startLive(model, chunks, "--binary", "float32", "--adapt", "30", "--smooth", "1")
	defer s.end()
	header("A simulated day of `stream --binary float32 --adapt 30 --smooth 1`.", "hour", "resident memory, MB")
	for hour := 1; hour <= hours; hour++ {
		for i := range chunksToAnHour {
			s.ask(chunks[i%len(chunks)])
		}
		resident := must(exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.Process.Pid)).Output())
		row(strconv.Itoa(hour), figure(must(strconv.ParseFloat(strings.TrimSpace(string(resident)), 64))/1e3))
	}
}

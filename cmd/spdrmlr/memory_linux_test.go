package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

// peakBytes runs the command in a process of its own. It watches /proc, since a child's rusage starts from its parent's peak.
func peakBytes(t *testing.T, args ...string) (peak int64) {
	command := exec.Command(thisProgram, args...)
	command.Env = append(os.Environ(), asCommand+"=1")
	require.NoError(t, command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for {
		select {
		case err := <-done:
			require.NoError(t, err)
			return peak << 10
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(rest, &peak)
		}
	}
}

func TestTrialsTrainWithinTheLimitOfMemory(t *testing.T) {
	Slow(t)
	const count, channels, samples = 500, 64, 640
	x := Seed(1).Normal(1, count, channels, samples)
	for row := 0; row < count; row += 2 {
		for i := range samples {
			x.Data[row*channels*samples+i] *= 1.3
		}
	}
	labels := lists.Map(lists.Range(0, count), func(row int) string { return fmt.Sprint(row % 2) })
	data := WriteNpz(t, Keys{"X": x, "y": labels})
	peak := peakBytes(t, "train", data, "--max-memory", "500MB", "--out", filepath.Join(t.TempDir(), "model"))
	assert.Greater(t, peak, int64(8*len(x.Data)), "the measure must see the trials")
	assert.Less(t, peak, int64(500e6))
}

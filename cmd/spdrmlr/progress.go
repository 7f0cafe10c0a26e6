package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress returns a callback that draws a progress bar on a terminal, and otherwise writes lines.
func (a *app) progress() func(stage string, done, total int) {
	file, ok := a.stderr.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return progressInLines(a.stderr, time.Now)
	}
	var bar *progressbar.ProgressBar
	return func(stage string, done, total int) {
		if done == 0 {
			bar = progressbar.NewOptions(max(total, 1),
				progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(stage), progressbar.OptionSetWidth(20),
				progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionSetRenderBlankState(true))
		}
		_ = bar.Set(done)
	}
}

// progressInLines returns a callback that names each stage, and estimates the time left in a long one. The interval
// between estimates doubles, so that a log stays short.
func progressInLines(w io.Writer, now func() time.Time) func(stage string, done, total int) {
	const firstUpdate = 10 * time.Second
	var start time.Time
	var next time.Duration
	return func(stage string, done, total int) {
		if done == 0 {
			start, next = now(), firstUpdate
			fmt.Fprintln(w, stage)
			return
		}
		if spent := now().Sub(start); spent >= next && done < total {
			left := time.Duration(float64(spent) * float64(total-done) / float64(done))
			fmt.Fprintf(w, "%s: %d%%, about %s left\n", stage, 100*done/total, left.Round(time.Second))
			next = 2 * spent
		}
	}
}

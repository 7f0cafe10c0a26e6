// Package worker is the process that does the Python package's work. It answers calls that come as the messages of wire.go.
//
// It may import any package but report.
package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// A worker answers one call at a time. It keeps nothing that the caller does not hold too, so it may be killed at any moment.
type worker struct {
	stdout io.Writer
	cache  cache
}

// Serve answers the calls that come on stdin. It returns as soon as the input ends, even in the middle of a call, so
// that the worker never outlives its caller.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	option.SpellFor(option.Python)
	w := &worker{stdout: stdout, cache: cache{backends: map[[2]string]compute.Backend{}}}
	input := bufio.NewReader(stdin)
	requests, ended := make(chan pipeMessage), make(chan error, 2)
	defer close(requests)
	go func() {
		for request := range requests {
			if err := w.answer(ctx, request); err != nil {
				ended <- err
			}
		}
	}()
	for {
		request, err := readMessage(input, dataset.DefaultMaxMemory())
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case requests <- request:
		case err := <-ended:
			return err
		}
	}
}

// A reply ends a call, unless it has Progress.
type reply struct {
	Progress *progressStep `json:"progress,omitempty"`
	Error    string        `json:"error,omitempty"`
	// NeedsModel asks for the call again, with the model's file.
	NeedsModel bool     `json:"needs_model,omitempty"`
	Result     any      `json:"result,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
}

type progressStep struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// answer runs one call and writes its reply. It returns an error only if the reply cannot be written.
func (w *worker) answer(ctx context.Context, request pipeMessage) error {
	c := &call{cache: &w.cache, message: request}
	var notices []string
	var mutex sync.Mutex
	stop := message.ListenForNew(func(text string) {
		mutex.Lock()
		defer mutex.Unlock()
		notices = append(notices, text)
	})
	result, err := w.run(ctx, c)
	stop()
	c.warn(notices...)
	switch {
	case errors.Is(err, errNeedsModel):
		return writeMessage(w.stdout, reply{NeedsModel: true})
	case err != nil:
		return writeMessage(w.stdout, reply{Error: err.Error(), Warnings: c.warnings})
	}
	return writeMessage(w.stdout, reply{Result: result, Warnings: c.warnings}, c.blobs...)
}

// run runs one call, and turns a panic into an error.
func (w *worker) run(ctx context.Context, c *call) (result json.RawMessage, err error) {
	defer message.Catch(&err)
	if err := c.parse(); err != nil {
		return nil, err
	}
	c.options.Progress = w.progress()
	value, err := calls[c.Name](c, ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// progress returns a function that sends progress to Python. It is silent for the first second, so that quick calls
// show no progress bar.
func (w *worker) progress() func(stage string, done, total int) {
	const silence, interval = time.Second, 100 * time.Millisecond
	next := time.Now().Add(silence)
	return func(stage string, done, total int) {
		if now := time.Now(); now.After(next) {
			next = now.Add(interval)
			_ = writeMessage(w.stdout, reply{Progress: &progressStep{stage, done, total}}) // If this fails, so does the final reply.
		}
	}
}

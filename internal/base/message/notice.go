package message

// A notice is a warning from code that has no result to carry one, such as code that builds a graph.

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
)

var (
	said     sync.Map
	listener atomic.Pointer[func(text string)]
)

// Notice reports a text once in the life of the process. It goes to the listener, or without one to slog's default
// logger.
func Notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, already := said.LoadOrStore(text, true); already {
		return
	}
	if hear := listener.Load(); hear != nil {
		(*hear)(text)
		return
	}
	slog.Warn("spdrmlr: " + text)
}

// Listen sends notices to hear until stop is called. It forgets the earlier notices, so that they may be sent again.
func Listen(hear func(text string)) (stop func()) {
	said.Clear()
	return ListenForNew(hear)
}

// ListenForNew is like Listen, but does not repeat the notices that were sent earlier.
func ListenForNew(hear func(text string)) (stop func()) {
	before := listener.Swap(&hear)
	return func() { listener.Store(before) }
}

package message

// What a user should know where there is no result to carry a warning, as while a graph is built.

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

// Notice says a thing the first time that the process meets it. It goes to slog's default logger, unless someone listens.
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

// Listen hands the notices to hear until stop is called. What was said before may be said to it again.
func Listen(hear func(text string)) (stop func()) {
	said.Clear()
	return Hear(hear)
}

// Hear is Listen for what has not been said yet.
func Hear(hear func(text string)) (stop func()) {
	before := listener.Swap(&hear)
	return func() { listener.Store(before) }
}
